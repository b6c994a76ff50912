#pragma once

#include <CLI/CLI.hpp>

#include "core/knowledge/problem.hpp"

namespace torchmake {

void add_problems_option(CLI::App& command, Strings& folders);

/// The built-in problems and those in the folders' .toml files, which replace any with the same id. Throws InputError.
Problems load_problems(const Strings& folders, Examples examples);

}  // namespace torchmake
