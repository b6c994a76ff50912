#pragma once

#include "core/knowledge/recipe.hpp"
#include "core/model/arch.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Moves a wheel into `folder`. An earlier wheel of the same name is kept, in a folder below.
fs::path keep_wheel(const fs::path& wheel, const fs::path& folder);

bool holds_compiled_module(const fs::path& wheel);

/// pip's arguments for the wheel that a recipe's publisher may have for this torch. Empty if there can be none.
Strings published_wheel(const Recipe& recipe, const std::string& version, const Facts& machine);

/// Throws SystemError, with the reason, unless the wheel's GPU code runs on each of the GPUs.
void require_gpu_code(const fs::path& wheel, const Archs& gpus);

}  // namespace torchmake
