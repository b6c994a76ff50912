#include "core/model/words.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"

namespace torchmake {

Variables read_cache_entries(const fs::path& build) {
  Variables cache;
  for (const auto& line : split(project_file(build / "CMakeCache.txt"), "\r\n")) {
    const auto colon = line.find(':');
    const auto equals = line.find('=');
    if (line.starts_with('#') || line.starts_with("//") || colon > equals || equals == std::string::npos) continue;
    std::string value = line.substr(equals + 1);
    // A value that ends in a space is quoted.
    if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) value = value.substr(1, value.size() - 2);
    cache[line.substr(0, colon)] = value;
  }
  return cache;
}

std::optional<std::string> cached_compiler(const Variables& cache, const std::string& language) {
  const std::string entry = "CMAKE_" + language + "_COMPILER";
  const auto program = variable(cache, entry);
  if (!program) return std::nullopt;
  Strings words = shell_words(variable(cache, entry + "_ARG1").value_or(""));
  words.insert(words.begin(), *program);
  std::string compiler = without_launchers(words).front();
  if (compiler.starts_with('/')) return compiler;
  const auto found = find_program(compiler, current_environment());
  return found ? std::optional(found->string()) : std::nullopt;
}

}  // namespace torchmake
