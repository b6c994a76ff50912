#include "sys/environment.hpp"

#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "core/model/error.hpp"
#include "core/model/text.hpp"

namespace torchmake {
namespace {

/// Returns false if another user owns the folder. That would be unsafe, because torchmake runs programs from it.
bool make_private_folder(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         is_writable(folder);
}

std::optional<fs::path> own_venv() {
  fs::path prefix = own_executable().parent_path().parent_path();
  if (!is_file(prefix / "pyvenv.cfg")) return std::nullopt;
  return prefix;
}

}  // namespace

Variables current_environment() {
  Variables environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::optional<std::string> variable(const Variables& environment, std::string_view name) {
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<fs::path> find_program(std::string_view name, const Variables& environment) {
  const Strings folders =
      contains(name, "/") ? Strings{""} : split(variable(environment, "PATH").value_or("/usr/bin:/bin"), ":");
  for (const auto& folder : folders) {
    const fs::path path = fs::path(folder) / name;
    if (is_executable(path)) return fs::absolute(path).lexically_normal();
  }
  return std::nullopt;
}

fs::path cache_folder() {
  const Variables environment = current_environment();
  if (const auto cache = variable(environment, "XDG_CACHE_HOME")) return real_path(*cache) / "torchmake";
  if (const auto home = variable(environment, "HOME")) {
    fs::path folder = real_path(*home) / ".cache" / "torchmake";
    if (can_be_written(folder)) return folder;
  }
  // TMPDIR comes last, because it may belong to one cluster job, and the next job could not resume from it.
  for (const auto& parent : {variable(environment, "SCRATCH").value_or(""), std::string("/var/tmp"),
                             variable(environment, "TMPDIR").value_or("/tmp")}) {
    fs::path folder = real_path(parent) / ("torchmake-" + std::to_string(geteuid()));
    if (!parent.empty() && make_private_folder(folder)) return folder;
  }
  throw SystemError("there is no cache folder that can be written: set XDG_CACHE_HOME");
}

fs::path own_executable() { return real_path("/proc/self/exe"); }

std::string host_architecture() {
  utsname names{};
  return uname(&names) == 0 ? names.machine : "";
}

std::optional<int> affinity_cores() {
  std::array<cpu_set_t, 8> mask{};  // One set holds 1,024 cores, and the call fails on a kernel with more.
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return std::nullopt;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

std::optional<fs::path> own_venv_with_torch() {
  auto venv = own_venv();
  if (!venv || glob(*venv, "lib/python*/site-packages/torch").empty()) return std::nullopt;
  return venv;
}

void leave_uvx_venv() {
  const Variables environment = current_environment();
  const auto venv = variable(environment, "UV") ? own_venv() : std::nullopt;
  if (!venv || own_venv_with_torch()) return;
  // `uv run` also sets UV, but for the user's own venv. Unlike uvx, `uv run` activates that venv.
  if (const auto active = variable(environment, "VIRTUAL_ENV"); active && real_path(*active) == *venv) return;
  const std::string path = variable(environment, "PATH").value_or("");
  const std::size_t end = path.find(':');
  if (end != std::string::npos && real_path(path.substr(0, end)) == *venv / "bin") {
    setenv("PATH", path.substr(end + 1).c_str(), 1);
  }
}

}  // namespace torchmake
