#include "workflow/configure/config.hpp"

#include <fmt/core.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "host/checkout/checkout.hpp"
#include "host/machine/machine.hpp"
#include "sys/environment.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/configure/nodes.hpp"
#include "workflow/configure/recipe.hpp"

namespace torchmake {
namespace {

Variables overlaid(Variables base, const Variables& top) {
  for (const auto& [name, value] : top) base[name] = value;
  return base;
}

/// The machine as a build with this environment sees it.
Facts probe_for(const BuildRequest& request, const Project& project, const Variables& environment) {
  Facts facts = with_checkout(probe_machine({.python = request.python, .environment = environment}), project.checkout,
                              environment);
  facts.set("build.command", request.command, "the command line");
  return facts;
}

/// What a tree that the stock command configured shows of the options that it was given.
Variables inherited_options(const Project& project) {
  const Variables cache = read_cmake_cache(project);
  if (!project.is_pytorch() || parse_switch(variable(cache, "USE_CUDA").value_or("")) != true) return {};
  Variables options = {{"USE_CUDA", "1"}};
  if (const auto archs = variable(cache, "TORCH_CUDA_ARCH_LIST")) options["TORCH_CUDA_ARCH_LIST"] = *archs;
  if (const auto home = variable(cache, "CUDA_TOOLKIT_ROOT_DIR")) options["CUDA_HOME"] = *home;
  return options;
}

/// Gives the build what activating its environment would, and has it find the chosen toolkit first.
void activate(Setup& setup) {
  const fs::path prefix = setup.facts.text("python.prefix");
  std::string path = variable(setup.environment, "PATH").value_or("/usr/bin:/bin");
  const auto prepend = [&](const fs::path& folder, const char* program) {
    const auto found = find_program(program, {{"PATH", path}});
    if (!found || found->parent_path() != folder) path = fmt::format("{}:{}", folder.string(), path);
  };
  if (!setup.choices.toolkit.empty() && setup.choices.toolkit != "/usr") prepend(setup.choices.toolkit / "bin", "nvcc");
  if (!setup.facts.is("python.environment", "system")) prepend(prefix / "bin", "python");
  if (path != variable(setup.environment, "PATH")) setup.variables["PATH"] = path;
  if (setup.facts.is("python.environment", "conda")) setup.variables["CONDA_PREFIX"] = prefix;

  if (const auto torch = setup.facts.get("torch.path"); torch && setup.project.has_cmake_tree()) {
    const auto others = variable(setup.variables, "CMAKE_PREFIX_PATH");
    setup.variables["CMAKE_PREFIX_PATH"] =
        fmt::format("{}/share/cmake{}{}", *torch, others ? ":" : "", others.value_or(""));
  }
}

/// A module puts its GCC first on PATH, but seldom as `cc`, and never under the long name by which setuptools links.
/// Unless they are told, CMake and setuptools then mix it with the system's.
std::optional<Decision> use_module_compilers(Setup& setup, const Variables& user) {
  const auto cxx = find_program("g++", user);
  if (!variable(user, "LOADEDMODULES") || !cxx || setup.options.contains("CC") || setup.options.contains("CXX"))
    return std::nullopt;
  const fs::path cc = cxx->parent_path() / "gcc";
  const fs::path real = real_path(*cxx);
  if (!is_executable(cc) || real.parent_path() == "/usr/bin" || real.filename() == "ccache") return std::nullopt;
  setup.variables["CC"] = cc;
  setup.variables["CXX"] = *cxx;
  return Decision{"compiler", *cxx, "modules are loaded, and it is first on PATH"};
}

}  // namespace

Setup set_up(const BuildRequest& request, const Project& project, const Record& record) {
  Variables user = request.repairs.applied_to(current_environment());
  // Set to nothing, a variable also cancels the settings and the last build.
  Variables cancelling = user;
  for (const auto& name : request.repairs.unset) cancelling[name].clear();
  const bool has_history = record.configured || !record.ninja.empty();
  Setup setup{.project = project,
              .options = gather_options(overlaid(request.flags, request.repairs.set), cancelling,
                                        has_history ? record.options : inherited_options(project), request.settings),
              .repairs = request.repairs};
  std::erase_if(
      user, [](const auto& entry) { return entry.second.empty() && variable_kind(entry.first) != VariableKind::none; });
  ask_for_node_archs(setup, request.nodes);
  setup.variables = option_values(setup.options);
  for (const auto& [name, option] : request.settings) {
    // A project's own switches are no options of torchmake's, and are only passed on.
    const bool is_overruled = user.contains(name) || contains(request.repairs.unset, name);
    if (variable_kind(name) == VariableKind::none && !is_overruled) setup.variables[name] = option.value;
  }
  const auto module_choice = use_module_compilers(setup, user);
  setup.environment = overlaid(user, setup.variables);
  setup.facts = probe_for(request, project, setup.environment);
  require_python(setup.facts);
  if (!project.is_pytorch()) require_installed_torch(setup.facts);

  setup.choices = make_choices(project, setup.options, setup.facts);
  if (module_choice) setup.choices.explained.push_back(*module_choice);
  setup.variables = overlaid(setup.variables, setup.choices.variables);
  activate(setup);
  setup.environment = overlaid(user, setup.variables);
  if (!setup.choices.toolkit.empty() && !setup.facts.is("cuda.home", setup.choices.toolkit.string())) {
    setup.facts = probe_for(request, project, setup.environment);
  }
  setup.facts.set("env.USE_CUDA", setup.choices.cuda && project.has_cuda_sources() ? "1" : "0", "this build");
  for (const auto& [name, value] : setup.choices.variables) setup.facts.set("env." + name, value, "this build");
  setup.facts.set("build.archs", arch_list(setup.choices.archs), "this build");
  apply_recipe(request, record, setup);
  compare_with_nodes(setup, request.nodes);
  choose_speedups(request, setup);
  return setup;
}

Facts facts_to_judge(const BuildRequest& request, const Setup& setup) {
  Facts facts = setup.facts;
  if (!request.nodes.empty()) return with_node_hardware(facts, request.nodes);
  if (request.mode == Mode::wheel || !serves(setup.choices.archs, gpu_archs(derive_facts(facts)))) {
    // It is meant for another machine, so this one's GPU and driver are no obstacle.
    facts.erase_under("gpu.");
    facts.erase_under("driver.");
  }
  return facts;
}

}  // namespace torchmake
