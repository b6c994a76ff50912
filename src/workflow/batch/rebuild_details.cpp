#include "workflow/batch/rebuild_details.hpp"

#include <re2/re2.h>

#include "supply/python/installed.hpp"
#include "sys/environment.hpp"
#include "workflow/configure/config.hpp"

namespace torchmake {
namespace {

/// The variables that the project's recipe names or its setup.py reads, and the usual USE_ and BUILD_ switches.
Variables project_switches(const BuildRequest& request) {
  static const LazyRE2 k_read = {R"re((?:getenv\(|environ(?:\.get\(|\[))\s*["'](\w+)["'])re"};
  const Project project = open_project(request.source);
  const std::string script = project_file(project.workspace.source / "setup.py");
  Strings read;
  re2::StringPiece rest(script);
  for (std::string name; RE2::FindAndConsume(&rest, *k_read, &name);) read.push_back(name);
  const RE2 in_recipe(project.recipe != nullptr ? join(project.recipe->switches, "|") : "");

  Variables switches = given_variables(request, project, load_record(project.workspace)).given();
  std::erase_if(switches, [&](const auto& entry) {
    // Paths and addresses belong to this machine or to the old torch, and an address may hold a password.
    static const LazyRE2 k_plain_value = {R"([\w.,;+= -]+)"};
    const auto& [name, value] = entry;
    // The compilers, the toolkit and the GPU target are chosen again for the new torch.
    const bool is_feature = variable_kind(name) == VariableKind::cached && name != "USE_CUDA" &&
                            (name.starts_with("USE_") || name.starts_with("BUILD_"));
    const bool is_own = variable_kind(name) == VariableKind::none && contains(read, name);
    return !(is_feature || is_own || RE2::FullMatch(name, in_recipe)) || is_secret_name(name) ||
           !RE2::FullMatch(value, *k_plain_value) || request.flags.contains(name);
  });
  return switches;
}

}  // namespace

void record_rebuild_details(const BuildRequest& request, const Source& source, const BuildOutcome& outcome) {
  if (!outcome.installed) return;
  const Variables switches = project_switches(request);
  // Another origin stands for the release that goes with the next torch.
  const std::string hash = request.origin == source.origin ? source.hash : "";
  if (switches.empty() && hash.empty()) return;
  for (const auto& package : installed_packages(PythonEnv(outcome.facts, current_environment()), outcome.package)) {
    auto provenance = provenance_of(package);
    if (!provenance || !package.is_own || provenance->origin != without_credentials(request.origin)) continue;
    provenance->switches = switches;
    provenance->hash = hash;
    record_provenance(package, *provenance);
  }
}

}  // namespace torchmake
