#pragma once

#include <string>
#include <string_view>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// Makes untrusted text safe for a terminal: one line, without escapes or control characters.
std::string printable(std::string_view text);

/// " (likely; 24 times)", or nothing for a finding that is certain and occurred once.
std::string qualifiers(const Finding& finding);

/// "build.log:4  the line", made printable.
std::string evidence_text(const Evidence& evidence);

std::string findings_text(const Findings& findings, const Facts& facts, bool colour);

/// A line for each fact, with its value and origin, under a heading for each subject.
std::string fact_table(const Facts& facts);

}  // namespace torchmake
