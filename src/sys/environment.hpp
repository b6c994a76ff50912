#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

Variables current_environment();

/// A variable's value. An empty one counts as unset.
std::optional<std::string> variable(const Variables& environment, std::string_view name);

/// The absolute path of a program, as a shell with this environment would find it. Links are not resolved.
std::optional<fs::path> find_program(std::string_view name, const Variables& environment);

/// Where torchmake keeps what it fetched: below the home or, if that is read-only, in a scratch folder. It may not
/// exist yet. Throws SystemError if there is no such place.
fs::path cache_folder();

/// This program's own file.
fs::path own_executable();

/// The processor's architecture, as `uname -m` prints it.
std::string host_architecture();

/// How many cores this process's affinity mask lets it run on.
std::optional<int> affinity_cores();

/// The venv that this program is installed in, if torch is too. Those of pipx and uvx hold the program alone.
std::optional<fs::path> own_venv_with_torch();

/// uvx puts the venv that it made for this program first on PATH, where its Python hides the user's. This takes it off
/// again. Call it before any thread starts.
void leave_uvx_venv();

}  // namespace torchmake
