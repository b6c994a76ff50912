#include "supply/python/dependencies.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "host/checkout/checkout.hpp"
#include "host/settings/own_knowledge.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The packages that --fetch-only downloaded. A marker file records each requirement that they satisfy.
fs::path prefetch_folder() { return cache_folder() / "packages"; }
fs::path prefetch_mark(const std::string& requirement) { return prefetch_folder() / "met" / text_hash(requirement); }

/// The file is kept, because the commands that are printed name it.
fs::path constraints_file(const Dependencies& dependencies) {
  const std::string text = join(dependencies.constraints, "\n") + "\n";
  fs::path file = cache_folder() / "held" / (text_hash(text) + ".txt");
  write_file(file, text);
  return file;
}

/// Pins are meant for an isolated build. torchmake uses the user's own build tools, and never downgrades them.
std::string without_upper_bound(const std::string& requirement) {
  const auto spec = parse_requirement(requirement, "");
  if (!spec || spec->kind != SourceSpec::Kind::name) return requirement;
  std::string bound;
  RE2::PartialMatch(spec->specifier, R"([>=~]=+(\d+(?:\.\d+)*))", &bound);
  return fmt::format("{}{}{}{}{}", spec->name, bound.empty() ? "" : ">=", bound, spec->marker.empty() ? "" : "; ",
                     spec->marker);
}

}  // namespace

void require_built_first(const Strings& missing, const std::string& package) {
  Strings names;
  for (const auto& requirement : missing) {
    const Recipe* recipe = find_recipe(required_name(requirement));
    if (recipe != nullptr && recipe->pure_from.empty()) names.push_back(required_name(requirement));
  }
  if (names.empty()) return;
  Finding finding = known_finding("dependency-needs-building", {{"package", package}, {"needed", join(names, ", ")}});
  finding.fixes.front().actions = {RunCommand{"torchmake build " + shell_join(names)}};
  throw Stop(finding);
}

Dependencies find_dependencies(const Pip& pip, Strings requirements, const std::string& package,
                               const Strings& built_with) {
  std::erase_if(requirements, [&](const std::string& each) { return contains(built_with, required_name(each)); });
  Unmet answer = pip.unmet(requirements);
  // The package that is being built is not pinned. If it is torch, nothing is, because a new torch has its own pins.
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
      dependencies.conflicts.push_back(
          fmt::format("{} asks for {}, but {} stays installed", package, requirement, *held));
    }
  }
  return dependencies;
}

Strings requirements_of(const fs::path& root, const BuildSystem& system, const Recipe* recipe, const Pip& pip) {
  Strings requirements = script_needs(project_file(root / "setup.py"));
  if (recipe != nullptr) append(requirements, recipe->needs);
  for (const auto& requirement : system.build_requirements) requirements.push_back(without_upper_bound(requirement));
  // A cmake or ninja on PATH makes the Python package of that name unnecessary.
  std::erase_if(requirements, [](const std::string& each) {
    return (each == "cmake" || each == "ninja") && find_program(each, current_environment());
  });
  append(requirements, system.dependencies.empty() ? pip.declared(root) : system.dependencies);
  return requirements;
}

Installation keeping_torch(const PythonEnv& python, const Dependencies& dependencies) {
  const bool is_uv = python.uses_uv();
  // uv splits this option's value at spaces.
  const std::string path = constraints_file(dependencies);
  const std::string constraints = is_uv && contains(path, " ") ? "file://" + percent_encoded(path) : path;
  const auto is_here = [](const std::string& each) { return is_prefetched(each) || is_local_requirement(each); };
  const bool is_offline =
      std::ranges::any_of(dependencies.missing, is_prefetched) && std::ranges::all_of(dependencies.missing, is_here);
  Strings options = is_offline ? Strings{is_uv ? "--offline" : "--no-index", "--find-links", prefetch_folder()}
                               : dependencies.options;
  options.insert(options.begin(), {"--no-build-isolation", "--constraint", constraints});
  return {dependencies.missing, options};
}

Finding packages_missing(const PythonEnv& python, const Installation& installation) {
  Finding finding = known_finding("build-packages-missing", {{"packages", join(installation.requirements, ", ")}});
  finding.fixes = {{.text = "install what is missing"}};
  if (!python.installer().empty())
    finding.fixes.front().actions = {RunCommand{without_credentials(shell_join(python.command_for(installation)))}};
  return finding;
}

void prefetch_dependencies(const Pip& pip, const Strings& requirements, const std::string& package,
                           const Strings& built_with) {
  const Dependencies dependencies = find_dependencies(pip, requirements, package, built_with);
  require_built_first(dependencies.missing, package);
  // A local folder needs no download, but its dependencies do.
  Strings downloads;
  for (const auto& each : dependencies.missing)
    append(downloads, is_local_requirement(each) ? pip.declared(each.substr(each.find('/'))) : Strings{each});
  downloads = find_dependencies(pip, downloads, package, built_with).missing;
  if (downloads.empty()) return;
  pip.prefetch(downloads, constraints_file(dependencies), prefetch_folder());
  for (const auto& requirement : downloads) write_file(prefetch_mark(requirement), requirement);
}

bool is_prefetched(const std::string& requirement) { return is_file(prefetch_mark(requirement)); }

}  // namespace torchmake
