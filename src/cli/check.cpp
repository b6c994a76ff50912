#include "check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/machine.hpp"
#include "model/error.hpp"
#include "probe/checkout.hpp"
#include "probe/trials.hpp"
#include "report/checklist.hpp"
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

Strings ids_to_waive(const Strings& typed) {
  Strings ids;
  for (const auto& word : split(join(typed, ","), ", ")) {
    ids.push_back(replace_all(lower_case(word), "_", "-"));
    if (std::ranges::count(builtin_problems(), ids.back(), &Problem::id) == 0) {
      throw InputError(fmt::format("--waive {}: no problem has this id; it is the word in a finding's brackets", word));
    }
  }
  return ids;
}

Facts facts_to_check(const CommonOptions& common, const CheckOptions& options) {
  const auto folder = folder_to_check(options);
  const bool is_live = options.from.empty();
  const Variables environment = is_live ? current_environment() : Variables{};
  Facts facts = machine_facts(common, options.from);
  if (facts.all().empty()) {
    throw InputError(
        fmt::format("{} says nothing about a machine: give `torchmake env --json`, or the output of "
                    "nvidia-smi, nvcc --version or collect_env",
                    options.from));
  }
  if (folder) {
    facts = with_checkout(std::move(facts), probe_checkout(*folder), environment);
  } else {
    facts = without_checkout(std::move(facts));
  }
  if (is_live) facts.fill(run_trials(facts, environment));
  return facts;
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
    const Strings ids = ids_to_waive(options->waive);
    Verdict verdict = check_facts(builtin_problems(), facts_to_check(common, *options));
    Strings waived;
    for (const auto& id : ids) {
      if (std::erase_if(verdict.findings, [&](const Finding& finding) { return finding.id == id; }) != 0)
        waived.push_back(id);
    }
    return {.status = has_error(verdict.findings) ? 1 : 0,
            .text = checklist_text(verdict, waived, wants_colour(stdout)),
            .json = checklist_json(verdict, waived)};
  };
}

}  // namespace torchmake
