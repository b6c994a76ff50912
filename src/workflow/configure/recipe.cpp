#include "workflow/configure/recipe.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// A project's own switches become options like the others, and so are remembered.
void adopt_switches(const Recipe& recipe, const Record& record, Setup& setup) {
  const RE2 is_switch(join(recipe.switches, "|"));
  Options given;
  for (const auto& [name, value] : setup.environment) given[name] = {value, Origin::variable};
  for (const auto& [name, value] : record.options) given.try_emplace(name, Option{value, Origin::last_build});
  for (const auto& [name, option] : given) {
    if (!RE2::FullMatch(name, is_switch)) continue;
    if (option.value.empty()) {
      setup.environment.erase(name);
    } else {
      setup.options[name] = option;
      setup.variables[name] = setup.environment[name] = option.value;
    }
  }
}

Variables recipe_variables(const Recipe& recipe, Setup& setup) {
  const Facts facts = recipe_facts(setup.facts);
  const bool is_rocm = setup.facts.get("torch.hip").value_or("none") != "none";
  Variables variables;
  for (const RecipeVariables* kind : {&recipe.defaults, &recipe.set}) {
    for (const auto& table : {kind->always, is_rocm              ? Variables{}
                                            : setup.choices.cuda ? kind->for_cuda
                                                                 : kind->for_cpu}) {
      for (const auto& [name, text] : table) {
        if (kind == &recipe.defaults && variable(setup.environment, name)) continue;
        if (const auto value = fill_in(text, facts)) {
          variables[name] = *value;
        } else {
          setup.choices.explained.push_back({"recipe", name + " is left out", "a fact in " + text + " is not known"});
        }
      }
    }
  }
  return variables;
}

void set_variables(Setup& setup, const Variables& variables, const std::string& reason) {
  Strings settings;
  for (const auto& [name, value] : variables) {
    const auto before = variable(setup.environment, name);
    settings.push_back(fmt::format("{}={}", name, shell_quote(value)));
    if (before && before != value) settings.back() += fmt::format(" in place of {}", shell_quote(*before));
    setup.variables[name] = setup.environment[name] = value;
  }
  if (!settings.empty()) setup.choices.explained.push_back({"recipe", join(settings, ", "), reason});
}

/// backend.py does the narrowing, since only it sees the flags that the script arrives at.
void narrow_own_archs(const BuildRequest& request, const std::string& script, Setup& setup) {
  static const LazyRE2 k_own_list = {R"(-gencode|--generate-code|-arch[= ]sm_|--gpu-architecture)"};
  if (request.speed.plain || setup.choices.archs.empty()) return;
  setup.environment["TORCHMAKE_OWN_ARCHS"] = request.yes && !request.no_fix ? "narrow-or-add" : "narrow";
  if (!RE2::PartialMatch(script, *k_own_list)) return;
  setup.choices.explained.push_back(
      {"own archs", fmt::format("its script's list is narrowed to what serves {}", arch_list(setup.choices.archs)),
       "nvcc compiles each file once for each; --plain keeps them all"});
}

}  // namespace

void apply_recipe(const BuildRequest& request, const Record& record, Setup& setup) {
  // Forks of flash-attn and its kin keep this switch under names of their own.
  static const LazyRE2 k_force_build = {R"re(getenv\(["'](\w+_FORCE_BUILD)["'], *["']FALSE["']\))re"};
  const Project& project = setup.project;
  const std::string script = project.is_pytorch() ? "" : project_file(project.root / "setup.py");
  if (const Recipe* recipe = project.recipe) {
    const bool is_rocm = setup.facts.get("torch.hip").value_or("none") != "none";
    if (recipe->gpu_only && !setup.choices.cuda && !is_rocm)
      throw Stop(architecture_needed(fmt::format("{} has no build for CPU", recipe->name)));
    adopt_switches(*recipe, record, setup);
    set_variables(setup, recipe_variables(*recipe, setup), fmt::format("the recipe for {}", recipe->name));
    if (!recipe->note.empty()) setup.choices.explained.push_back({"note", recipe->note, "from its recipe"});
  } else if (std::string name; RE2::PartialMatch(script, *k_force_build, &name)) {
    set_variables(setup, {{name, "TRUE"}}, "or its script would download a wheel");
  }
  narrow_own_archs(request, script, setup);
}

}  // namespace torchmake
