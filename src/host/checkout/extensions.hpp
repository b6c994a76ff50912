// Which folders hold something that compiles against torch. Files are only read.
#pragma once

#include <vector>

#include "sys/files.hpp"

namespace torchmake {

/// Whether the folder has C, C++ or CUDA sources of its own, outside the `others` below it.
bool has_compiled_sources(const fs::path& root, const std::vector<fs::path>& others = {});

/// Whether it has such sources, and a build script that uses torch.
bool compiles_against_torch(const fs::path& root);

/// The extensions below a repository that compiles nothing itself, by path. Empty for any other folder.
std::vector<fs::path> extensions_below(const fs::path& root);

}  // namespace torchmake
