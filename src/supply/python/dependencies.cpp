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

/// No version meets this pin. It stands for a torch that pip did not install, and beside which pip must not put
/// another.
constexpr std::string_view k_foreign_torch_pin = "torch<0";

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

/// A build requirement's limits are meant for an isolated build. torchmake uses the user's own build tools and never
/// downgrades them, so it keeps only the minimum version.
std::string with_minimum_only(const std::string& requirement) {
  const auto spec = parse_requirement(requirement, "");
  if (!spec || spec->kind != SourceSpec::Kind::name) return requirement;
  std::string bound;
  RE2::PartialMatch(spec->specifier, R"((?:[=~]=+|>=?)\s*(\d+(?:\.\d+)*))", &bound);
  const std::string name = spec->extras.empty() ? spec->name : fmt::format("{}[{}]", spec->name, spec->extras);
  return fmt::format("{}{}{}{}{}", name, bound.empty() ? "" : ">=", bound, spec->marker.empty() ? "" : "; ",
                     spec->marker);
}

}  // namespace

void require_built_first(const Strings& missing, const std::string& package) {
  Strings names;
  for (const auto& requirement : missing) {
    const Recipe* recipe = find_recipe(required_name(requirement));
    if (recipe != nullptr && recipe->pure_python_since.empty()) names.push_back(required_name(requirement));
  }
  if (names.empty()) return;
  Finding finding = known_finding("dependency-needs-building", {{"package", package}, {"needed", join(names, ", ")}});
  finding.fixes.front().actions = {RunCommand{"torchmake build " + shell_join(names)}};
  throw Stop(finding);
}

Dependencies find_dependencies(const Pip& pip, Strings requirements, const std::string& package,
                               const Strings& also_being_built) {
  std::erase_if(requirements, [&](const std::string& each) { return contains(also_being_built, required_name(each)); });
  Unmet answer = pip.unmet(requirements);
  // The package that is being built is not pinned. If it is torch, nothing is, because a new torch has its own pins.
  std::erase_if(answer.kept_pins,
                [&](const std::string& pin) { return package == "torch" || required_name(pin) == package; });
  Dependencies dependencies{.constraints = answer.kept_pins, .options = pip.settings().options};
  for (const auto& constraint : pip.settings().constraints) {
    if (!contains(answer.kept_pins, required_name(constraint), required_name))
      dependencies.constraints.push_back(constraint);
  }
  for (const auto& requirement : answer.unmet) {
    const auto held = std::ranges::find(answer.kept_pins, required_name(requirement), required_name);
    if (held == answer.kept_pins.end()) {
      add_once(dependencies.missing, requirement);
    } else if (*held != k_foreign_torch_pin) {
      dependencies.conflicts.push_back(
          fmt::format("{} asks for {}, but {} stays installed", package, requirement, *held));
    }
  }
  return dependencies;
}

Strings requirements_of(const fs::path& root, const BuildSystem& system, const Recipe* recipe, const Pip& pip) {
  Strings requirements = setup_py_requirements(project_file(root / "setup.py"));
  if (recipe != nullptr) append(requirements, recipe->needs);
  for (const auto& requirement : system.build_requirements) requirements.push_back(with_minimum_only(requirement));
  // A cmake or ninja on PATH makes the Python package of that name unnecessary.
  std::erase_if(requirements, [](const std::string& each) {
    return (each == "cmake" || each == "ninja") && find_program(each, current_environment());
  });
  append(requirements, system.dependencies.empty() ? pip.declared_dependencies(root) : system.dependencies);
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
                           const Strings& also_being_built) {
  const Dependencies dependencies = find_dependencies(pip, requirements, package, also_being_built);
  require_built_first(dependencies.missing, package);
  // A local folder needs no download, but its dependencies do.
  Strings downloads;
  const auto path_in = [](const std::string& requirement) { return requirement.substr(requirement.find('/')); };
  for (const auto& each : dependencies.missing)
    append(downloads, is_local_requirement(each) ? pip.declared_dependencies(path_in(each)) : Strings{each});
  downloads = find_dependencies(pip, downloads, package, also_being_built).missing;
  if (downloads.empty()) return;
  pip.prefetch(downloads, constraints_file(dependencies), prefetch_folder());
  for (const auto& requirement : downloads) write_file(prefetch_mark(requirement), requirement);
}

bool is_prefetched(const std::string& requirement) { return is_file(prefetch_mark(requirement)); }

}  // namespace torchmake
