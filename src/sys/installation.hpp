#pragma once

#include <optional>

#include "sys/files.hpp"

namespace torchmake {

/// The venv that this program is installed in, if torch is too. Those of pipx and uvx hold the program alone.
std::optional<fs::path> own_venv_with_torch();

/// uvx puts the venv that it made for this program first on PATH, where its Python hides the user's. This takes it off
/// again. Call it before any thread starts.
void leave_uvx_venv();

}  // namespace torchmake
