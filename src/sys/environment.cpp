#include "sys/environment.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/model/error.hpp"
#include "core/model/text.hpp"

namespace torchmake {
namespace {

bool can_be_written(fs::path folder) {
  while (!is_folder(folder) && folder.has_relative_path()) folder = folder.parent_path();
  return is_writable(folder);
}

/// False if another user got there first: what is kept in it gets run.
bool make_private_folder(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         is_writable(folder);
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
  // A job's own TMPDIR comes last, since the next job could not resume from it.
  for (const auto& parent : {variable(environment, "SCRATCH").value_or(""), std::string("/var/tmp"),
                             variable(environment, "TMPDIR").value_or("/tmp")}) {
    fs::path folder = real_path(parent) / ("torchmake-" + std::to_string(geteuid()));
    if (!parent.empty() && make_private_folder(folder)) return folder;
  }
  throw SystemError("there is no cache folder that can be written: set XDG_CACHE_HOME");
}

fs::path own_executable() { return real_path("/proc/self/exe"); }

}  // namespace torchmake
