#include "build/build.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/trials.hpp"
#include "knowledge/gpus.hpp"
#include "report/progress.hpp"
#include "report/text.hpp"

namespace torchmake {
namespace {

struct BuildFlags {
  std::string source = ".";
  Strings archs;
  int jobs = 0;
  Strings waived;
  bool develop = false;
  bool wheel = false;
  bool dry_run = false;
  bool no_fix = false;
  SpeedRequest speed;
};

BuildRequest build_request(const BuildFlags& flags, const CommonOptions& common) {
  BuildRequest request{.source = flags.source,
                       .mode = flags.develop ? Mode::develop
                               : flags.wheel ? Mode::wheel
                                             : Mode::install,
                       .python = common.python,
                       .waived = flags.waived,
                       .yes = common.yes,
                       .dry_run = flags.dry_run,
                       .no_fix = flags.no_fix,
                       .speed = flags.speed};
  if (!flags.archs.empty()) request.flags["TORCH_CUDA_ARCH_LIST"] = arch_list(resolve_archs(join(flags.archs, ";")));
  if (flags.jobs > 0) request.flags["MAX_JOBS"] = std::to_string(flags.jobs);

  // Without --arch and --jobs: advice sets their variables, which they would outrank.
  Strings words = {"torchmake", "build", flags.source};
  if (flags.develop || flags.wheel) words.emplace_back(flags.develop ? "--develop" : "--wheel");
  if (!common.python.empty()) words.insert(words.end(), {"--python", common.python});
  for (const auto& id : flags.waived) words.insert(words.end(), {"--waive", id});
  request.command = shell_join(words);
  return request;
}

Json build_json(const BuildOutcome& outcome) {
  Json choices = Json::array();
  for (const auto& [topic, value, reason] : outcome.choices)
    choices.push_back({{"topic", topic}, {"value", value}, {"reason", reason}});
  return {{"verified", outcome.verified}, {"installed", outcome.installed},
          {"log", outcome.log},           {"artifacts", outcome.artifacts},
          {"changes", outcome.changes},   {"seconds", std::lround(outcome.seconds)},
          {"compiles", outcome.compiles}, {"choices", choices},
          {"commands", outcome.commands}, {"trials", trials_json(outcome.trials)}};
}

Strings closing_lines(const BuildOutcome& outcome, bool dry_run) {
  const bool failed = has_error(outcome.findings);
  if (outcome.interrupted) return {"Interrupted. The same command resumes."};
  if (outcome.out_of_time) return {"Stopped before the time limit. The same command resumes."};
  if (dry_run) return failed ? Strings{} : outcome.commands;
  Strings lines;
  for (const auto& artifact : outcome.artifacts) lines.push_back("made " + artifact);
  if (!failed) {
    const char* done = outcome.installed  ? "built, installed and verified"
                       : outcome.verified ? "built and verified"
                                          : "built";
    lines.push_back(fmt::format("{} {} in {}", outcome.package, done, duration_text(outcome.seconds)));
  } else if (!outcome.log.empty()) {
    lines.push_back(fmt::format("{} The whole log is {}",
                                outcome.installed ? "It is installed, and does not work." : "The build failed.",
                                outcome.log.string()));
  }
  return lines;
}

}  // namespace

Runner define_build(CLI::App& command) {
  auto flags = std::make_shared<BuildFlags>();
  command.add_option("source", flags->source, "A folder or an sdist (default: this folder)");
  auto* develop = command.add_flag("--develop", flags->develop, "Install in place, for editing");
  command.add_flag("--wheel", flags->wheel, "Make a wheel in dist/, and install nothing")->excludes(develop);
  command.add_option("--arch", flags->archs, "The GPUs to compile for, such as '8.0;9.0+PTX' (default: those present)")
      ->allow_extra_args(false);
  command.add_option("-j,--jobs", flags->jobs, "Compiles at once (default: by cores and memory)")
      ->check(CLI::Range(1, 100000));
  command.add_option("--waive", flags->waived, "Build in spite of the foreseen problem with this id")
      ->allow_extra_args(false);
  command.add_flag("--dry-run", flags->dry_run, "Show the choices and the plain commands, and change nothing");
  command.add_flag("--no-fix", flags->no_fix, "Report what is wrong, and repair nothing");

  auto* plain = command.add_flag("--plain", flags->speed.plain, "Turn every speed-up off");
  command.add_flag("--lean", flags->speed.lean, "Leave out what this machine cannot use, and the C++ tests");
  command.add_option("--hosts", flags->speed.hosts, "Send C++ compiles to these distcc hosts, such as 'a/8,b/8'")
      ->excludes(plain);
  command.add_option("--cache-url", flags->speed.cache_url, "Share results through this ccache remote storage")
      ->excludes(plain);
  return [flags](const CommonOptions& common) {
    const BuildOutcome outcome = run_build(build_request(*flags, common));
    Result result = findings_result(outcome.findings, outcome.facts);
    result.text.insert(0, trials_text(outcome.trials));
    for (const auto& line : closing_lines(outcome, flags->dry_run)) result.text += printable(line).append("\n");
    result.json["build"] = build_json(outcome);
    if (outcome.out_of_time) result.status = 75;
    if (outcome.interrupted) result.status = 130;
    return result;
  };
}

}  // namespace torchmake
