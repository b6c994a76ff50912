#pragma once

#include <string>
#include <string_view>

#include "core/log/lines.hpp"

namespace torchmake {

/// The offset of the first byte from `at` that clean_characters() may change, or the size.
std::size_t skip_plain_bytes(std::string_view text, std::size_t at);

/// Writes `text` to `out` as valid UTF-8, without escapes or controls, and with typography turned back into ASCII.
void clean_characters(std::string_view text, std::string& out);

/// The line less its timestamps, quote marks and other prefixes, however they nest. Its number is not set.
Line without_frames(std::string_view text);

/// Whether the line starts with Ninja's "[12/345]" or a CMake Makefile's "[ 12%]".
bool is_progress(std::string_view text);

}  // namespace torchmake
