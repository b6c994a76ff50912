#pragma once

#include <string>
#include <vector>

#include "core/report/json.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {

// A verification's trials, as `build` and `verify` both print them.
std::string tests_text(const std::vector<TestResult>& tests);
Json tests_json(const std::vector<TestResult>& tests);

}  // namespace torchmake
