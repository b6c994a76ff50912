#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "host/settings/settings.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr const char* k_settings_name = "torchmake.toml";

/// The folder and its parents, up to the top of its repository. Outside a repository the parents are left out, because
/// another user may own them, as with /tmp.
std::vector<fs::path> repository_folders(const fs::path& folder) {
  std::vector<fs::path> folders = {real_path(folder)};
  for (; folders.back().has_relative_path(); folders.push_back(folders.back().parent_path())) {
    if (is_folder(folders.back() / ".git"))
      return folders;  // A submodule's .git is a file, so the search continues into the parent repository.
  }
  while (folders.size() > 1 && !is_file(folders.back() / ".git")) folders.pop_back();
  return folders;
}

Settings settings_in(const fs::path& file) {
  if (!is_file(file)) return {};
  const auto text = read_file(file);
  if (!text) throw InputError(fmt::format("cannot read {}", file.string()));
  return parse_settings({file.native(), *text});
}

bool is_inert(const std::string& name, const std::string& value, const std::vector<fs::path>& checkout,
              const Variables& environment) {
  constexpr std::string_view k_file = "data/build/variables.toml";
  static const NameSet k_plain(k_file, "plain");
  static const NameSet k_compilers(k_file, "compilers");
  static const NameSet k_toolkits(k_file, "toolkits");
  static const LazyRE2 k_compiler = {
      R"((?:/[\w./+-]*/)?(?:\w[\w-]*-)?(?:g?cc|[cg]\+\+|clang(?:\+\+)?|nvcc)(?:-[\d.]+)?)"};
  if (k_plain.contains(name)) return true;
  if (k_toolkits.contains(name))
    return value.starts_with('/') && !is_below(real_path(fs::path(value) / "bin/nvcc"), checkout);
  if (!k_compilers.contains(name) || !RE2::FullMatch(value, *k_compiler)) return false;
  const auto program = find_program(value, environment);
  return !program || !is_below(real_path(*program), checkout);
}

/// If `ignored` is null, every variable is kept. Otherwise this works as load_inert_settings() does.
Settings gather_settings(const fs::path& folder, const Variables& environment, Strings* ignored) {
  const auto named = variable(environment, "TORCHMAKE_SETTINGS");
  if (named == "none") return {};
  if (named && !is_file(*named))
    throw InputError(fmt::format("TORCHMAKE_SETTINGS names {}, which is not a file", *named));

  std::vector<fs::path> folders = repository_folders(folder);
  for (const auto& each : repository_folders(".")) {
    add_once(folders, each);
  }
  Settings settings;
  for (const auto& each : folders) settings.fill(settings_in(each / k_settings_name));
  if (ignored != nullptr) {
    std::erase_if(settings.variables, [&](const auto& entry) {
      if (is_inert(entry.first, entry.second.value, folders, environment)) return false;
      ignored->push_back(entry.first);
      return true;
    });
  }
  const auto home = variable(environment, "HOME");
  const fs::path own = variable(environment, "XDG_CONFIG_HOME").value_or(home ? *home + "/.config" : "");
  if (own.is_absolute()) settings.fill(settings_in(own / "torchmake" / k_settings_name));
  settings.fill(settings_in(named ? real_path(*named) : fs::path("/etc") / k_settings_name));
  return settings;
}

}  // namespace

Settings load_settings(const fs::path& folder, const Variables& environment) {
  return gather_settings(folder, environment, nullptr);
}

Settings load_inert_settings(const fs::path& folder, const Variables& environment, Strings& ignored) {
  return gather_settings(folder, environment, &ignored);
}

}  // namespace torchmake
