#include "sys/environment.hpp"

#include <unistd.h>

#include "model/error.hpp"
#include "model/text.hpp"

namespace torchmake {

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
  if (const auto home = variable(environment, "HOME")) return real_path(*home) / ".cache" / "torchmake";
  throw SystemError("there is no cache folder: set HOME or XDG_CACHE_HOME");
}

fs::path own_executable() { return real_path("/proc/self/exe"); }

}  // namespace torchmake
