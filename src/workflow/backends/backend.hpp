// A driver only chooses the command that enters a project's own build system. The shims do the rest.
#pragma once

#include <vector>

#include "workflow/configure/config.hpp"

namespace torchmake {

/// The commands that compile the project and, for a Python package, leave its wheel in the state folder. `shims` is the
/// environment that they will run in.
std::vector<Strings> entry_commands(const Setup& setup, Mode mode, const Variables& shims = {});

/// Shell lines that make the same build without torchmake.
Strings plain_commands(const Setup& setup, Mode mode);

/// Whether the tree is built by Make, because the user or its first configuration said so.
bool uses_make(const Setup& setup, const Variables& cache);

}  // namespace torchmake
