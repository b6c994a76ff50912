#include <cstdlib>
#include <string>

#include "sys/environment.hpp"

namespace torchmake {
namespace {

std::optional<fs::path> own_venv() {
  fs::path prefix = own_executable().parent_path().parent_path();
  if (!is_file(prefix / "pyvenv.cfg")) return std::nullopt;
  return prefix;
}

}  // namespace

std::optional<fs::path> own_venv_with_torch() {
  auto venv = own_venv();
  if (!venv || glob(*venv, "lib/python*/site-packages/torch").empty()) return std::nullopt;
  return venv;
}

void leave_uvx_venv() {
  const Variables environment = current_environment();
  const auto venv = variable(environment, "UV") ? own_venv() : std::nullopt;
  if (!venv || own_venv_with_torch()) return;
  // `uv run` also sets UV, for a venv that is the user's own. Unlike uvx, it activates it.
  if (const auto active = variable(environment, "VIRTUAL_ENV"); active && real_path(*active) == *venv) return;
  const std::string path = variable(environment, "PATH").value_or("");
  const std::size_t end = path.find(':');
  if (end != std::string::npos && real_path(path.substr(0, end)) == *venv / "bin") {
    setenv("PATH", path.substr(end + 1).c_str(), 1);
  }
}

}  // namespace torchmake
