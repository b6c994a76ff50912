#include <fmt/format.h>

#include "core/model/error.hpp"
#include "core/report/catalogue.hpp"
#include "host/checkout/checkout.hpp"
#include "host/machine/machine.hpp"
#include "host/settings/settings.hpp"
#include "sys/environment.hpp"
#include "workflow/commands.hpp"

namespace torchmake {
namespace {

/// The folder that was named; else the current one, if it holds a project and this machine is what is being judged.
std::optional<fs::path> folder_to_check(const CheckRequest& request) {
  if (request.folder.empty()) {
    return request.from.empty() && holds_project(".") ? std::optional(real_path(".")) : std::nullopt;
  }
  if (is_file(request.folder) && !is_entry_file(request.folder)) {
    throw InputError(
        fmt::format("{} is a file: name a source folder, or give a snapshot or a paste with --from", request.folder));
  }
  return project_folder(request.folder, "check");
}

}  // namespace

Foresight run_check(const CheckRequest& request) {
  Strings waive = problem_ids(request.waive);
  const auto folder = folder_to_check(request);
  Variables environment;
  Strings ignored;
  Facts facts;
  if (request.from.empty()) {
    const Settings settings = load_inert_settings(folder.value_or("."), current_environment(), ignored);
    append(waive, settings.waived.value_or(Strings{}));
    environment = BuildVariables({.environment = current_environment(), .settings = settings.variables}).environment();
    facts = probe_machine({.python = request.python, .environment = environment});
  } else if (facts = machine_facts(request.python, request.from); facts.all().empty()) {
    throw InputError(
        fmt::format("{} says nothing about a machine: give `torchmake env --json`, or the output of nvidia-smi, nvcc "
                    "--version or collect_env",
                    request.from));
  }
  facts = folder ? with_checkout(std::move(facts), probe_checkout(*folder), environment)
                 : without_checkout(std::move(facts));
  const Findings notes =
      ignored.empty() ? Findings{} : Findings{known_finding("settings-not-checked", {{"names", join(ignored, ", ")}})};
  return foresee(Purpose::check, facts, environment, folder.value_or(""), waive, notes);
}

}  // namespace torchmake
