#pragma once

#include "sys/process.hpp"

namespace torchmake {

// What torchmake reads in Ninja's files, and changes in a copy of them. Each function takes a call of Ninja.

/// Whether the call builds from a file that torch's cpp_extension wrote.
bool builds_torch_extension(const Command& ninja);

/// For such a call: the same call on a copy of the file in which each compile goes through the launcher.
Strings with_launcher(const Command& ninja, const fs::path& launcher);

/// Whether every compile of a tree that CMake generated goes through torchmake's launcher.
bool launches_every_compile(const fs::path& build);

/// Asks Ninja why finished steps will run again. If there are many, returns the commonest reason.
std::optional<std::string> reason_for_large_rebuild(const Command& ninja);

}  // namespace torchmake
