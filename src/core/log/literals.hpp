#pragma once

#include <functional>
#include <string_view>

#include "core/model/text.hpp"

namespace torchmake {

inline constexpr std::size_t k_shortest_literal = 4;

using LiteralCost = std::function<std::size_t(std::string_view)>;

/// Texts of which every match of an RE2 pattern holds at least one, letter case aside; none if no such set of
/// k_shortest_literal bytes each is found. RE2's own FilteredRE2 would have to compile the pattern to say so.
/// Among several sets it gives the one of least total `cost`, and then the one whose shortest text is longest.
Strings required_literals(std::string_view pattern, const LiteralCost& cost = {});

}  // namespace torchmake
