#include "host/settings/own_knowledge.hpp"

#include <fmt/format.h>

#include "core/model/error.hpp"
#include "core/model/text.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

std::vector<fs::path> problem_files(const fs::path& folder) {
  if (is_file(folder)) return {folder};
  if (!is_folder(folder)) throw InputError(fmt::format("--problems: there is no folder {}", folder.string()));
  auto files = glob(folder, "*.toml");
  append(files, glob(folder, "*/*.toml"));
  if (files.empty()) throw InputError(fmt::format("--problems: {} has no FAMILY.toml", folder.string()));
  return files;
}

}  // namespace

const Recipes& recipes() {
  static const Recipes k_recipes = [] {
    const auto path = variable(current_environment(), "TORCHMAKE_RECIPES");
    const auto text = path ? read_file(*path) : std::nullopt;
    if (path && !text) throw InputError(fmt::format("cannot read {}, which TORCHMAKE_RECIPES names", *path));
    Recipes all = text ? read_recipes({*path, *text}) : Recipes{};
    append(all, builtin_recipes());
    return all;
  }();
  return k_recipes;
}

const Recipe* find_recipe(std::string_view name) {
  const auto found = std::ranges::find_if(recipes(), [&](const Recipe& recipe) { return recipe.is_called(name); });
  return found == recipes().end() ? nullptr : &*found;
}

std::string recipe_suggestion(std::string_view name) {
  Strings names;
  for (const auto& recipe : recipes()) append(names, concatenated({recipe.name}, recipe.aliases));
  const auto meant = find_recipe(name) == nullptr ? likely_meant(name, names) : std::nullopt;
  return meant ? fmt::format(". Did you mean {}?", find_recipe(*meant)->name) : "";
}

Problems load_problems(const Strings& folders, Examples examples) {
  Problems problems = read_builtin_problems(examples);
  for (const auto& folder : folders) {
    for (const auto& path : problem_files(folder)) {
      const auto text = read_file(path);
      if (!text) throw InputError(fmt::format("cannot read {}", path.string()));
      for (auto& problem : parse_problems({path.native(), *text})) {
        const auto same = std::ranges::find(problems, problem.id, &Problem::id);
        (same != problems.end() ? *same : problems.emplace_back()) = std::move(problem);
      }
    }
  }
  return problems;
}

}  // namespace torchmake
