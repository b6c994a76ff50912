#pragma once

#include <map>

#include "engine/command/build_tool.hpp"

namespace torchmake {

// What torchmake reads in Ninja's files, and changes in a copy of them. The original still works for the stock command.

/// A path as a Ninja file spells it.
std::string ninja_escaped(std::string_view path);

/// Each output of a Ninja file, with the rule that makes it. Empty if Ninja cannot read the file.
std::map<std::string, std::string> rules_by_output(const BuildToolCall& ninja);

/// A call of Ninja, and how much of its work the launcher sees.
struct LaunchedNinja {
  Strings command;
  bool launches_every_compile = false;
};

/// The same call, on a copy of its files in the folder `copies`, in which the launcher stands before each command that
/// compiles or links. Rules are judged by the commands that they run, and not by their names or their variables.
/// Unset if no rule was changed. CMake's files are never copied, because CMake has its own setting for a launcher.
std::optional<LaunchedNinja> with_launcher(const BuildToolCall& ninja, const fs::path& launcher,
                                           const fs::path& copies);

/// Whether every compile of a tree that CMake generated goes through torchmake's launcher.
bool launches_every_compile(const fs::path& build);

/// The number of steps from which a rebuild is explained.
inline constexpr std::size_t k_large_rebuild = 20;

/// Asks Ninja why finished steps will run again. If there are many, returns the commonest reason. Writes a file in
/// `scratch`.
std::optional<std::string> reason_for_large_rebuild(const BuildToolCall& ninja, const fs::path& scratch);

}  // namespace torchmake
