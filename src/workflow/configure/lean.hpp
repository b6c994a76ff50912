#pragma once

#include "workflow/configure/config.hpp"

namespace torchmake {

/// Leaves out the parts of PyTorch in data/build/lean.toml that the user has not asked for, and says which.
void make_lean(const BuildRequest& request, Setup& setup);

/// Writes the CMake files that make_lean's variables name.
void write_lean_files(const Setup& setup);

}  // namespace torchmake
