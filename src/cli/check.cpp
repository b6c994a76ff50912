#include "core/check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/machine.hpp"
#include "core/model/error.hpp"
#include "core/report/checklist.hpp"
#include "host/checkout/checkout.hpp"
#include "host/machine/machine.hpp"
#include "host/settings/settings.hpp"
#include "host/trials/trials.hpp"
#include "sys/environment.hpp"
#include "sys/terminal.hpp"

namespace torchmake {
namespace {

struct CheckOptions {
  std::string folder;
  std::string from;
  Strings waive;
};

/// The folder that was named; else the current one, if it holds a project and this machine is what is being judged.
std::optional<fs::path> folder_to_check(const CheckOptions& options) {
  if (options.folder.empty()) {
    return options.from.empty() && holds_project(".") ? std::optional(real_path(".")) : std::nullopt;
  }
  if (is_file(options.folder) && !is_entry_file(options.folder)) {
    throw InputError(
        fmt::format("{} is a file: name a source folder, or give a snapshot or a paste with --from", options.folder));
  }
  return project_folder(options.folder, "check");
}

Facts live_facts(const CommonOptions& common, const std::optional<fs::path>& folder, const Variables& environment) {
  Facts facts = probe_machine({.python = common.python, .environment = environment});
  facts = folder ? with_checkout(std::move(facts), probe_checkout(*folder), environment)
                 : without_checkout(std::move(facts));
  if (folder) facts.fill(probe_build_folder(*folder, facts));
  if (folder) facts.fill(probe_leftovers(*folder));
  if (!facts.is("project.kind", "pytorch")) facts.fill(probe_jit({.environment = environment}, facts));
  facts.fill(run_trials(facts, environment));
  return facts;
}

Facts described_facts(const CommonOptions& common, const std::optional<fs::path>& folder, const std::string& from) {
  Facts facts = machine_facts(common, from);
  if (facts.all().empty()) {
    throw InputError(
        fmt::format("{} says nothing about a machine: give `torchmake env --json`, or the output of "
                    "nvidia-smi, nvcc --version or collect_env",
                    from));
  }
  return folder ? with_checkout(std::move(facts), probe_checkout(*folder), {}) : without_checkout(std::move(facts));
}

Finding settings_not_checked(const Strings& names) {
  return {
      .id = "settings-not-checked",
      .family = "checkout",
      .severity = Severity::note,
      .summary = fmt::format("check does not use {} from the checkout's torchmake.toml, since that could run its code",
                             join(names, ", ")),
      .fixes = {{.text = "check with those settings too", .run = {"torchmake build --dry-run"}}}};
}

/// How to learn what could not be judged.
std::string what_to_add(const Verdict& verdict, bool is_live) {
  if (verdict.unjudged.empty()) return "";
  if (!is_live && !verdict.facts.has("cpu.features")) {
    return fmt::format("A snapshot from `torchmake env --json` would tell more{}.\n",
                       verdict.facts.has("torch.cuda") ? "" : ", as would `python -m torch.utils.collect_env`");
  }
  if (verdict.facts.has("project.kind")) return "";
  return "No source was named, and no torch was found. `torchmake check DIR` judges a project, and `torchmake plan` "
         "chooses versions.\n";
}

}  // namespace

Runner define_check(CLI::App& command) {
  const auto options = std::make_shared<CheckOptions>();
  command.add_option("DIR", options->folder,
                     "PyTorch's source, or an extension's (default: this folder, if it is one)");
  command.add_option("--from", options->from, "Judge the machine in this snapshot or paste; - is standard input")
      ->type_name("FILE");
  command.add_option("--waive", options->waive, "Leave out the finding with this id")
      ->type_name("ID")
      ->allow_extra_args(false);
  return [options](const CommonOptions& common) -> Result {
    Strings ids = problem_ids(options->waive);
    const auto folder = folder_to_check(*options);
    Strings ignored;
    Facts facts;
    if (options->from.empty()) {
      const Settings settings = load_inert_settings(folder.value_or("."), current_environment(), ignored);
      for (const auto& id : problem_ids(settings.waived.value_or(Strings{}))) ids.push_back(id);
      facts = live_facts(common, folder, with_settings(current_environment(), settings.variables));
    } else {
      facts = described_facts(common, folder, options->from);
    }
    Verdict verdict = check_facts(builtin_problems(), facts);
    if (!ignored.empty()) verdict.findings.push_back(settings_not_checked(ignored));
    Strings waived;
    for (const auto& id : ids) {
      if (std::erase_if(verdict.findings, [&](const Finding& finding) { return finding.id == id; }) != 0)
        waived.push_back(id);
    }
    return {.status = has_error(verdict.findings) ? 1 : 0,
            .text = checklist_text(verdict, waived, wants_colour(stdout)) + what_to_add(verdict, options->from.empty()),
            .json = checklist_json(verdict, waived),
            .findings = verdict.findings,
            .facts = verdict.facts};
  };
}

}  // namespace torchmake
