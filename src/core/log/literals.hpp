#pragma once

#include <functional>
#include <string_view>

#include "core/model/text.hpp"

namespace torchmake {

inline constexpr std::size_t k_shortest_literal = 4;

using LiteralCost = std::function<std::size_t(std::string_view)>;

/// Finds strings such that every match of an RE2 pattern contains at least one of them, ignoring case. Each has at
/// least k_shortest_literal bytes. The result is empty if no such set is found. The set with the lowest total `cost`
/// wins, then the set whose shortest string is longest. RE2's FilteredRE2 would have to compile the pattern.
Strings required_literals(std::string_view pattern, const LiteralCost& cost = {});

}  // namespace torchmake
