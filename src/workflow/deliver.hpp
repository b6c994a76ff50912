#pragma once

#include "workflow/compile.hpp"
#include "workflow/packages.hpp"

namespace torchmake {

/// Keeps what was compiled, installs it if that was asked for, and proves that it works. Throws Stop if it does not.
void deliver_and_verify(const BuildContext& build, const PackageNeeds& needs);

}  // namespace torchmake
