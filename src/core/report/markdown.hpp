#pragma once

#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// A short report to post. Text from the log is fenced or escaped, and anonymised.
std::string findings_markdown(const Findings& findings, const Facts& facts, std::string_view command = "explain");

}  // namespace torchmake
