#pragma once

#include <string>
#include <vector>

#include "core/report/json.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {

// A verification's trials, as `build` and `verify` both print them.
std::string trials_text(const std::vector<Trial>& trials);
Json trials_json(const std::vector<Trial>& trials);

}  // namespace torchmake
