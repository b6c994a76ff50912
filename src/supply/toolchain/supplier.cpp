#include "supply/toolchain/supplier.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "core/knowledge/tables.hpp"
#include "sys/environment.hpp"

namespace torchmake {

bool ToolNeed::allows(std::string_view version) const {
  return Version::parse(version) && !std::is_lt(compare_versions(version, choice.min)) &&
         !std::is_gt(compare_versions(version, choice.max));
}

std::vector<fs::path> ToolNeed::programs(std::string_view pattern) const {
  Strings folders = split(variable(environment, "PATH").value_or(""), ":");
  if (const auto prefix = facts.get("python.prefix")) folders.push_back(*prefix + "/bin");
  // Red Hat's toolsets are installed off PATH.
  for (const auto& folder : glob("/opt/rh", "{gcc-toolset,devtoolset}-*/root/usr/bin")) folders.push_back(folder);

  std::vector<fs::path> found;
  for (const auto& folder : folders) {
    for (const auto& program : glob(fs::absolute(folder), pattern)) {
      const auto same = [&](const fs::path& other) { return real_path(other) == real_path(program); };
      if (is_executable(program) && std::ranges::none_of(found, same)) found.push_back(program);
    }
  }
  return found;
}

Variables ToolNeed::environment_with(const Variables& variables) const {
  Variables all = variables;
  all.insert(environment.begin(), environment.end());
  return all;
}

std::string ToolNeed::prepended(std::string_view name, const std::string& front, std::string_view separator) const {
  const auto rest = variable(environment, name);
  if (!rest) return front;
  const std::string start = front + std::string(separator);
  return *rest == front || rest->starts_with(start) ? *rest : start + *rest;
}

void write_wrapper(const fs::path& script, const Strings& words) {
  write_file(script, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", shell_join(words)), true);
}

std::string folder_key(std::string_view text) { return fmt::format("{:08x}", XXH32(text.data(), text.size(), 0)); }

std::string conda_triple() { return host_architecture() + "-conda-linux-gnu"; }

}  // namespace torchmake
