#include "workflow/install.hpp"

#include <fmt/format.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/commands.hpp"
#include "supply/python/source_spec.hpp"

namespace torchmake {

void require_consent(Finding finding, Console& console) {
  if (!console.consents(finding, action_commands(finding.fixes.front().actions, {}))) throw Stop(finding);
}

void add_agreed_packages(PendingInstall& pending, const Installation& packages, Mode mode, Console& console,
                         Supervisor& supervisor) {
  const auto replacements = [&] {
    Strings lines;
    for (const auto& change : mode == Mode::wheel ? std::vector<PackageChange>{} : pending.changes()) {
      if (change.replaces_version()) lines.push_back(change.text());
    }
    return lines;
  };
  const Strings agreed = pending.requirements().empty() ? Strings{} : replacements();
  pending.add_packages(packages, supervisor);
  Strings lines = replacements();
  std::erase_if(lines, [&](const std::string& line) { return contains(agreed, line); });
  if (lines.empty()) return;
  Finding finding = known_finding("installed-versions-would-change", {{"changes", join(lines, ", and ")}});
  if (!console.consents(finding, {})) throw Stop(finding);
}

void require_consent_to_replace_torch(const BuildRequest& request, const PythonEnv& python, Console& console) {
  // The `torch.` facts of this build describe the source, not what is installed.
  const auto installed =
      request.mode == Mode::wheel ? std::vector<InstalledPackage>{} : installed_packages(python, "torch");
  if (installed.empty()) return;
  const InstalledPackage& torch = installed.front();
  if (request.is_listed) throw Stop(known_finding("requirement-replaces-torch", {{"version", torch.version}}));

  const auto provenance = provenance_of(torch);
  // A path that is not UTF-8 changes when it is stored as JSON.
  const auto as_stored = [](const std::string& origin) { return json_document({{"origin", origin}}); };
  if (provenance &&
      contains(Strings{request.origin, real_path(request.source)}, as_stored(provenance->origin), as_stored))
    return;
  // A virtual environment's own torch only hides that of the environment below it.
  const Facts& facts = python.facts();
  const bool is_virtual = facts.is("python.environment", "venv") || facts.is("python.environment", "uv");
  const bool is_own = is_below(real_path(torch.metadata), {real_path(facts.text("python.prefix"))}) ||
                      (provenance && provenance->develop);
  if (is_virtual && !is_own) return;

  Finding finding = known_finding("torch-would-be-replaced", {{"version", torch.version}});
  if (request.dry_run) return console.say_once("needed", finding.summary);
  if (!console.consents(finding, {finding.detail})) throw Stop(finding);
}

void commit_and_report(PendingInstall& pending, const std::string& package, Console& console, Supervisor& supervisor) {
  const std::vector<PackageChange> changes = pending.changes();
  for (const auto& change : changes) {
    if (change.name == canonical_name(package) && change.replaces_version())
      console.say("installing", "this will " + change.text());
  }
  pending.commit(supervisor);
  if (const Strings requirements = pending.requirements(); !requirements.empty())
    console.report_change("installed " + without_credentials(join(requirements, ", ")));
  for (const auto& change : changes) {
    if (change.replaces_version() && (change.name != canonical_name(package) || !change.breaks.empty()))
      console.report_change("had to " + change.text());
  }
}

}  // namespace torchmake
