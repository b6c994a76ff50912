#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/lists.hpp"

namespace torchmake {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The non-empty pieces between any of the `separators`.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator);

/// Parses all of `text` as a decimal integer, ignoring surrounding space.
std::optional<long long> parse_integer(std::string_view text);

/// "1 file", "2 files".
std::string counted(std::size_t count, std::string_view noun);

/// Quotes a word for a POSIX shell, if the word needs quoting.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);

/// The word in `known` that `typed` is probably a typo for, ignoring case. One edit is allowed (a letter added,
/// dropped, changed or swapped with the next), or two edits in a word of five letters or more.
std::optional<std::string> likely_meant(std::string_view typed, const Strings& known);

}  // namespace torchmake
