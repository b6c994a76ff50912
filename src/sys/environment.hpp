#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

Variables current_environment();

/// A variable's value. An empty value counts as unset.
std::optional<std::string> variable(const Variables& environment, std::string_view name);

/// The absolute path of a program, as a shell with this environment would find it. Links are not resolved.
std::optional<fs::path> find_program(std::string_view name, const Variables& environment);

/// The folder for torchmake's downloads: below the home folder or, if that is read-only, in a scratch folder. The
/// folder may not exist yet. Throws SystemError if no such folder is writable.
fs::path cache_folder();

/// The path of the running torchmake executable.
fs::path own_executable();

/// The processor's architecture, as `uname -m` prints it.
std::string host_architecture();

/// How many cores this process's affinity mask lets it run on.
std::optional<int> affinity_cores();

/// The venv that torchmake is installed in, if it also has torch. The venvs of pipx and uvx hold only torchmake.
std::optional<fs::path> own_venv_with_torch();

/// uvx puts its venv for torchmake first on PATH, where that venv's Python hides the user's Python. This function
/// removes the venv from PATH. Call it before any thread starts.
void leave_uvx_venv();

}  // namespace torchmake
