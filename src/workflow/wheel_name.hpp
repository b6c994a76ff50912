// A wheel's name tells its Python and its platform, and nothing of torch, without which it cannot load. The one free
// field in that name is the build tag. Unlike a local version it changes no metadata, so every pin still holds.
#pragma once

#include "workflow/configure/config.hpp"

namespace torchmake {

/// Renames a wheel where it lies, to say what it was built for:
/// tiny-1.0-0torch2.6.0_cu124_cxx11abi0_sm80.90-cp311-cp311-linux_x86_64.whl.
fs::path name_wheel(const fs::path& wheel, const Setup& setup);

}  // namespace torchmake
