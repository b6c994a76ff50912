#pragma once

#include "core/knowledge/recipe.hpp"
#include "core/model/arch.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Moves a wheel into `folder`. An earlier wheel of the same name is moved to the subfolder "earlier".
fs::path keep_wheel(const fs::path& wheel, const fs::path& folder);

bool holds_compiled_module(const fs::path& wheel);

/// pip's arguments to download the recipe's prebuilt wheel for this torch. Empty if no such wheel can exist.
Strings published_wheel(const Recipe& recipe, const std::string& version, const Facts& machine);

/// Throws SystemError, with the reason, unless the wheel's GPU code runs on each of the GPUs.
void require_gpu_code(const fs::path& wheel, const Archs& gpus);

}  // namespace torchmake
