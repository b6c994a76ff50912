#include "workflow/dependencies.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "host/checkout/checkout.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

/// What --fetch-only got, with a mark for each requirement that it meets.
fs::path prefetch_folder() { return cache_folder() / "packages"; }
fs::path prefetch_mark(const std::string& requirement) { return prefetch_folder() / "met" / text_hash(requirement); }

/// It lasts, since the commands that are printed name it.
fs::path constraints_file(const Dependencies& dependencies) {
  const std::string text = join(dependencies.constraints, "\n") + "\n";
  fs::path file = cache_folder() / "held" / (text_hash(text) + ".txt");
  write_file(file, text);
  return file;
}

/// An isolated build may pin its tools as it likes. Here they are the user's, and are never downgraded for it.
std::string without_upper_bound(const std::string& requirement) {
  const auto wanted = parse_requirement(requirement, "");
  if (!wanted || wanted->kind != SourceSpec::Kind::name) return requirement;
  std::string bound;
  RE2::PartialMatch(wanted->specifier, R"([>=~]=+(\d+(?:\.\d+)*))", &bound);
  return fmt::format("{}{}{}{}{}", wanted->name, bound.empty() ? "" : ">=", bound, wanted->marker.empty() ? "" : "; ",
                     wanted->marker);
}

}  // namespace

std::string required_name(const std::string& requirement) {
  std::string name;
  RE2::PartialMatch(requirement, R"(^\s*(\w[\w.-]*))", &name);
  return canonical_name(name);
}

void require_built_first(const Strings& missing, const std::string& package) {
  Strings command = {"torchmake", "build"};
  for (const auto& requirement : missing) {
    const Recipe* recipe = find_recipe(required_name(requirement));
    if (recipe != nullptr && recipe->pure_from.empty()) command.push_back(required_name(requirement));
  }
  if (command.size() == 2) return;
  throw Stop({.id = "dependency-needs-building",
              .family = "python-env",
              .summary = fmt::format("{} needs {}, which must match this torch", package,
                                     join({command.begin() + 2, command.end()}, ", ")),
              .fixes = {{.text = "get that first, then build again", .run = {shell_join(command)}}}});
}

Dependencies find_dependencies(const Pip& pip, Strings requirements, const std::string& package,
                               const Strings& built_with) {
  std::erase_if(requirements, [&](const std::string& each) { return contains(built_with, required_name(each)); });
  Unmet answer = pip.unmet(requirements);
  // A new torch brings pins of its own.
  std::erase_if(answer.held,
                [&](const std::string& pin) { return package == "torch" || required_name(pin) == package; });
  Dependencies dependencies{.constraints = answer.held, .options = pip.settings().options};
  for (const auto& constraint : pip.settings().constraints) {
    if (!contains(answer.held, required_name(constraint), required_name))
      dependencies.constraints.push_back(constraint);
  }
  for (const auto& requirement : answer.unmet) {
    const auto held = std::ranges::find(answer.held, required_name(requirement), required_name);
    if (held == answer.held.end()) {
      add_once(dependencies.missing, requirement);
    } else if (*held != "torch<0") {
      dependencies.conflicts.push_back(fmt::format("{} asks for {}, and {} stays", package, requirement, *held));
    }
  }

  return dependencies;
}

Strings requirements_of(const Project& project, const Pip& pip) {
  Strings requirements = script_needs(project_file(project.root / "setup.py"));
  if (project.recipe != nullptr) append(requirements, project.recipe->needs);
  for (const auto& requirement : project.system.build_requirements)
    requirements.push_back(without_upper_bound(requirement));
  // For a build, the programs on PATH do as well.
  std::erase_if(requirements, [](const std::string& each) {
    return (each == "cmake" || each == "ninja") && find_program(each, current_environment());
  });
  const Strings declared =
      project.system.dependencies.empty() ? pip.declared(project.root) : project.system.dependencies;
  append(requirements, declared);
  return requirements;
}

PackageNeeds with_torch_held(const Strings& installer, const Dependencies& dependencies) {
  const bool is_uv = installer.size() > 1 && installer[1] == "pip";
  // uv splits this option's value at spaces.
  const std::string path = constraints_file(dependencies);
  const std::string constraints = is_uv && contains(path, " ") ? "file://" + percent_encoded(path) : path;
  const auto is_here = [](const std::string& each) { return is_prefetched(each) || required_name(each).empty(); };
  const bool is_offline =
      std::ranges::any_of(dependencies.missing, is_prefetched) && std::ranges::all_of(dependencies.missing, is_here);
  Strings options = is_offline ? Strings{is_uv ? "--offline" : "--no-index", "--find-links", prefetch_folder()}
                               : dependencies.options;
  options.insert(options.begin(), {"--no-build-isolation", "--constraint", constraints});
  return {dependencies.missing, installer, options};
}

void prefetch_dependencies(const Pip& pip, const Strings& requirements, const std::string& package,
                           const Strings& built_with) {
  const Dependencies dependencies = find_dependencies(pip, requirements, package, built_with);
  require_built_first(dependencies.missing, package);
  // A folder is here already, but what it needs is not.
  Strings wanted;
  for (const auto& each : dependencies.missing) {
    const Strings needs = required_name(each).empty() ? pip.declared(each.substr(each.find('/'))) : Strings{each};
    append(wanted, needs);
  }
  wanted = find_dependencies(pip, wanted, package, built_with).missing;
  if (wanted.empty()) return;
  pip.prefetch(wanted, constraints_file(dependencies), prefetch_folder());
  for (const auto& requirement : wanted) write_file(prefetch_mark(requirement), requirement);
}

bool is_prefetched(const std::string& requirement) { return is_file(prefetch_mark(requirement)); }

void add_dependencies(const BuildRequest& request, const Setup& setup, Console& console, PackageNeeds& needs) {
  if (!request.with_dependencies) return;
  const Pip pip(setup.python(), request.pip);
  const std::string package = package_name(setup.project);
  Dependencies dependencies = find_dependencies(pip, requirements_of(setup.project, pip), package, request.built_with);
  for (const auto& conflict : dependencies.conflicts) console.say_once("warning", conflict);
  require_built_first(dependencies.missing, package);
  if (dependencies.missing.empty()) return;
  for (const auto& tool : needs.missing) {
    if (!contains(dependencies.missing, tool, required_name)) dependencies.missing.push_back(tool);
  }
  needs = with_torch_held(needs.installer, dependencies);
}

void supply_dependencies(const BuildContext& build, const PackageNeeds& needs, const fs::path& wheel) {
  if (!build.request.with_dependencies) return;
  const Pip pip(build.setup.python(), build.request.pip);
  const std::string package = package_name(build.setup.project);
  const Dependencies dependencies = find_dependencies(pip, pip.declared(wheel), package, build.request.built_with);
  require_built_first(dependencies.missing, package);
  if (dependencies.missing.empty()) return;
  const PackageNeeds more = with_torch_held(needs.installer, dependencies);
  build.console.require_consent(packages_missing(more), build.request.yes);
  build.run({.activity = "installing",
             .command = {install_missing_command(more), build.setup.environment, "/"},
             .must_finish = true});
  build.note_change(fmt::format("installed {}", join(more.missing, ", ")));
}

}  // namespace torchmake
