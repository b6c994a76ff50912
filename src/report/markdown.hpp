#pragma once

#include <string>

#include "model/facts.hpp"
#include "model/finding.hpp"

namespace torchmake {

/// A short report to post. Text from the log is fenced or escaped, and anonymised.
std::string findings_markdown(const Findings& findings, const Facts& facts, std::string_view command = "explain");

}  // namespace torchmake
