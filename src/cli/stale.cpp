#include "cli/stale.hpp"

#include <fmt/core.h>

#include "cli/machine.hpp"
#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "host/settings/own_knowledge.hpp"
#include "sys/environment.hpp"
#include "sys/terminal.hpp"
#include "workflow/console.hpp"

namespace torchmake {
namespace {

/// Nothing where the source is not known, or is gone.
std::optional<Provenance> usable_provenance(const InstalledPackage& package) {
  auto provenance = provenance_of(package);
  if (!provenance) return std::nullopt;
  const Recipe* recipe = provenance->by_name ? find_recipe(package.name) : nullptr;
  if (recipe != nullptr && recipe->follows_torch()) provenance->origin = package.name;
  const std::string& origin = provenance->origin;
  if (origin.starts_with('/') && !is_folder(origin) && !is_file(origin)) return std::nullopt;
  return provenance;
}

std::string build_command_for(const char* argument, const CommonOptions& common) {
  Strings words = {"torchmake", "build", argument};
  if (!common.python.empty()) append(words, {"--python", common.python});
  return shell_join(words);
}

/// A package with GPU code never comes back without. Another's list gives way to the GPUs present, since a published
/// wheel's is long, and may hold architectures that the new toolkit has dropped.
Options earlier_archs(const SurveyedPackage& stale, const Provenance& provenance, const Archs& gpus) {
  Archs archs = parse_archs(provenance.archs).value_or(Archs{});
  if (archs.empty() && gpus.empty()) archs = stale.archs();
  if (archs.empty()) return {};
  for (const Arch& gpu : gpus) {
    if (!serves(archs, {gpu})) archs.push_back(gpu);
  }
  const char* reason = gpus.empty() ? "what it was built for" : "what it was built for, and the GPUs present";
  return {{"TORCH_CUDA_ARCH_LIST", {arch_list(archs), Origin::last_build, reason}}};
}

}  // namespace

Facts facts_with_torch(const CommonOptions& common) {
  Facts facts = machine_facts(common, "");
  if (!facts.has("torch.version")) {
    throw InputError(
        fmt::format("torch is not installed in {}", facts.get("python.path").value_or("any Python in sight")));
  }
  return facts;
}

Finding stale_finding(const SurveyedPackage& stale, const CommonOptions& common) {
  Finding finding = stale.incompatibility.value();
  if (const auto provenance = usable_provenance(stale.package)) {
    finding.fixes.push_back({.text = fmt::format("build it again, from {}", provenance->origin),
                             .run = {build_command_for("--stale", common)}});
  } else {
    const auto recorded = provenance_of(stale.package);
    finding.fixes.push_back(
        {.text = fmt::format(
             "{}: install a build for this torch in the way that you installed this one, or name its source",
             recorded ? fmt::format("its source, {}, is gone", recorded->origin) : "its source is not known"),
         .run = {build_command_for("SOURCE", common)}});
  }
  return finding;
}

StaleBuilds stale_builds(const CommonOptions& common, bool dry_run) {
  const Facts facts = facts_with_torch(common);
  const Archs gpus = gpu_archs(derive_facts(facts));
  Console console;
  StaleBuilds stale;
  for (const auto& surveyed : survey_packages(facts, current_environment())) {
    if (!surveyed.incompatibility) continue;
    console.say("stale", surveyed.incompatibility->summary);
    const auto provenance = usable_provenance(surveyed.package);
    // The index's project of that name may be a stranger's, and building it runs its code.
    const bool is_refused =
        provenance && provenance->by_name && find_recipe(surveyed.package.name) == nullptr && !dry_run && !common.yes &&
        !ask_yes(fmt::format("Its source is not recorded. Build {} from your package index?", provenance->origin));
    if (provenance && !is_refused) {
      stale.builds.push_back(
          {surveyed.package.name, provenance->origin, provenance->develop, earlier_archs(surveyed, *provenance, gpus)});
      continue;
    }
    stale.left.push_back(stale_finding(surveyed, common));
    if (is_refused) {
      stale.left.back().fixes = {
          {.text = fmt::format("its source is not recorded; if it is {} in your package index, add --yes",
                               provenance->origin)},
          {.text = "name its source", .run = {build_command_for("SOURCE", common)}}};
    }
  }
  return stale;
}

}  // namespace torchmake
