#pragma once

#include <optional>

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The entries of a build folder's CMakeCache.txt; none if it is not configured.
Variables read_cache_entries(const fs::path& build);

/// The compiler that a cache has for "C", "CXX" or "CUDA". Given CXX="ccache g++", CMake notes ccache as the compiler
/// and g++ as its first argument.
std::optional<std::string> cached_compiler(const Variables& cache, const std::string& language);

}  // namespace torchmake
