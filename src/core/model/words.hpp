// Commands and flags arrive as text: in variables, and in Ninja's lines.
#pragma once

#include <optional>

#include "core/model/text.hpp"

namespace torchmake {

/// The words of a variable such as CMAKE_ARGS, with a shell's quoting undone and nothing expanded.
Strings shell_words(std::string_view text);

/// The commands of a line `a && b`, each as its words. Nothing if the line needs more of a shell than quoting.
std::optional<std::vector<Strings>> simple_commands(std::string_view line);

/// A part of a URL, with its quoting undone: "a%20b" is "a b".
std::string percent_decoded(std::string_view url);
std::string percent_encoded(std::string_view bytes);

/// The command less the launchers and caches in front of its compiler.
Strings without_launchers(Strings words);

/// Whether the command's compiler is nvcc.
bool calls_nvcc(const Strings& words);

/// Whether the result depends on the machine that compiles it, as with -march=native, -mcpu=native and -arch native.
bool names_this_machine(const Strings& words);

}  // namespace torchmake
