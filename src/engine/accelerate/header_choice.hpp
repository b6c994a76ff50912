#pragma once

#include <functional>

#include "engine/accelerate/includes.hpp"

namespace torchmake {

/// Which sets are worth precompiling for files that could use these, given what a set costs to parse.
/// The heaviest comes first, and a file takes the first that is within its own.
std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight);

inline bool is_within(HeaderSet part, HeaderSet whole) { return (part & ~whole) == 0; }

}  // namespace torchmake
