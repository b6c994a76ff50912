// Telling a slip of the fingers from another word.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/text.hpp"

namespace torchmake {

/// The one of `known` that `typed` differs least from, letter case aside, if that is little enough to be a slip:
/// one letter added, dropped, changed or swapped with the next, or two in a word of five or more.
std::optional<std::string> likely_meant(std::string_view typed, const Strings& known);

}  // namespace torchmake
