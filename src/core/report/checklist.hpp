#pragma once

#include <string>

#include "core/check/check.hpp"
#include "core/report/json.hpp"

namespace torchmake {

/// A line for each part of the build, then the findings, what could not be judged, and the outcome.
std::string checklist_text(const Verdict& verdict, const Strings& waived, bool colour);

Json checklist_json(const Verdict& verdict, const Strings& waived);

}  // namespace torchmake
