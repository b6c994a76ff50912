#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"
#include "workflow/configure/steps.hpp"

namespace torchmake {
namespace {

Variables recipe_variables(const Recipe& recipe, BuildConfig& config) {
  const Facts facts = recipe_facts(config.facts);
  Variables variables;
  for (const RecipeVariables* kind : {&recipe.defaults, &recipe.set}) {
    for (const auto& table : {kind->always, config.rocm ? Variables{} : config.cuda ? kind->for_cuda : kind->for_cpu}) {
      for (const auto& [name, text] : table) {
        if (kind == &recipe.defaults && config.variables.value(name)) continue;
        if (const auto value = fill_in(text, facts)) {
          variables[name] = *value;
        } else {
          config.decisions.push_back({"recipe", name + " is left out", "a fact in " + text + " is not known"});
        }
      }
    }
  }
  return variables;
}

void set_variables(BuildConfig& config, const Variables& variables, const std::string& reason) {
  Strings settings;
  for (const auto& [name, value] : variables) {
    const auto before = config.variables.value(name);
    settings.push_back(fmt::format("{}={}", name, shell_quote(value)));
    if (before && before != value) settings.back() += fmt::format(" in place of {}", shell_quote(*before));
    config.variables.choose(name, value);
  }
  if (!settings.empty()) config.decisions.push_back({"recipe", join(settings, ", "), reason});
}

/// backend.py does the narrowing, since only it sees the flags that the script arrives at.
void narrow_own_archs(const BuildRequest& request, const std::string& script, BuildConfig& config) {
  static const LazyRE2 k_own_list = {R"(-gencode|--generate-code|-arch[= ]sm_|--gpu-architecture)"};
  if (request.speed.plain || config.archs.empty()) return;
  config.own_archs = request.yes && !request.no_fix ? "narrow-or-add" : "narrow";
  if (!RE2::PartialMatch(script, *k_own_list)) return;
  config.decisions.push_back(
      {"own archs",
       fmt::format("the script's own list is narrowed to the entries that run on {}", arch_list(config.archs)),
       "nvcc compiles each file once for each entry; --plain keeps them all"});
}

}  // namespace

void apply_recipe(const BuildRequest& request, BuildConfig& config) {
  // Forks of flash-attn and its kin keep this switch under names of their own.
  static const LazyRE2 k_force_build = {R"re(getenv\(["'](\w+_FORCE_BUILD)["'], *["']FALSE["']\))re"};
  const Project& project = config.project;
  const std::string script = project.is_pytorch() ? "" : project_file(project.workspace.source / "setup.py");
  if (const Recipe* recipe = project.recipe) {
    if (recipe->gpu_only && !config.cuda && !config.rocm)
      config.obstacles.push_back(
          known_finding("architecture-needed", {{"reason", recipe->name + " has no build for CPU"}}));
    set_variables(config, recipe_variables(*recipe, config), fmt::format("the recipe for {}", recipe->name));
    if (!recipe->note.empty()) config.decisions.push_back({"note", recipe->note, "from its recipe"});
  } else if (std::string name; RE2::PartialMatch(script, *k_force_build, &name)) {
    set_variables(config, {{name, "TRUE"}}, "otherwise its script would download a wheel");
  }
  narrow_own_archs(request, script, config);
}

}  // namespace torchmake
