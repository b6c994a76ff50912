#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "host/settings/settings.hpp"
#include "sys/console.hpp"
#include "sys/environment.hpp"
#include "sys/ownership.hpp"

namespace torchmake {
namespace {

constexpr const char* k_settings_name = "torchmake.toml";

/// The folder and its parents, up to the top of its repository. Outside a repository the parents are left out.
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

/// A settings file can name a program to run, and anyone can put a file into a shared folder such as /tmp. So, as with
/// git's safe.directory, another user's file counts only in a folder that this user has named.
bool may_obey(const fs::path& file, const Settings& own, const fs::path& own_file) {
  const auto trusts = [&](const std::string& folder) { return is_below(file, {real_path(folder)}); };
  if (!is_file(file) || !belongs_to_another_user(file) || std::ranges::any_of(own.trusted, trusts)) return true;
  static std::set<fs::path> mentioned;
  if (!mentioned.insert(file).second) return false;
  Console console;
  console.say("warning", fmt::format("{} is not used, because it belongs to another user", file.string()));
  console.say("", fmt::format("to use it, add trust = [\"{}\"] to {}", file.parent_path().string(), own_file.string()));
  return false;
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
  const auto home = variable(environment, "HOME");
  const fs::path config = variable(environment, "XDG_CONFIG_HOME").value_or(home ? *home + "/.config" : "");
  const fs::path user_file = config / "torchmake" / k_settings_name;
  const fs::path site_file = named ? real_path(*named) : fs::path("/etc") / k_settings_name;
  Settings own = config.is_absolute() ? settings_in(user_file) : Settings{};
  own.fill(settings_in(site_file));

  Settings settings;
  for (const auto& each : folders) {
    const fs::path file = each / k_settings_name;
    if (file == site_file || may_obey(file, own, config.is_absolute() ? user_file : site_file))
      settings.fill(settings_in(file));
  }
  if (ignored != nullptr) {
    std::erase_if(settings.variables, [&](const auto& entry) {
      if (is_inert(entry.first, entry.second.value, folders, environment)) return false;
      ignored->push_back(entry.first);
      return true;
    });
  }
  settings.fill(own);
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
