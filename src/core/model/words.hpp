// Parses commands and flags that arrive as text, from environment variables and from Ninja files.
#pragma once

#include <optional>

#include "core/model/text.hpp"

namespace torchmake {

/// The words of a variable such as CMAKE_ARGS, with a shell's quoting undone and nothing expanded.
Strings shell_words(std::string_view text);

/// Splits `a && b` into commands, each a list of words. Returns nothing if the line uses any other shell feature.
std::optional<std::vector<Strings>> simple_commands(std::string_view line);

/// Decodes a part of a URL: "a%20b" becomes "a b".
std::string percent_decoded(std::string_view url);
std::string percent_encoded(std::string_view bytes);

/// Removes launchers and compiler caches, such as ccache, from the front of a command.
Strings without_launchers(Strings words);

/// Whether the command's compiler is nvcc.
bool calls_nvcc(const Strings& words);

/// Whether the command compiles for the local hardware, as -march=native, -mcpu=native and -arch native do.
bool names_this_machine(const Strings& words);

}  // namespace torchmake
