#include "workflow/build.hpp"

#include <fmt/core.h>

#include "core/check/check.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/shell.hpp"
#include "host/trials/trials.hpp"
#include "sys/environment.hpp"
#include "workflow/backends/backend.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/compile.hpp"
#include "workflow/deliver.hpp"
#include "workflow/dependencies.hpp"
#include "workflow/packages.hpp"
#include "workflow/project/outputs.hpp"
#include "workflow/repair/repairer.hpp"

namespace torchmake {
namespace {

void require_usable_tree(const BuildRequest& request, const Project& project) {
  if (project.driver == Driver::cmake && request.mode != Mode::install) {
    throw InputError("--develop and --wheel are for Python packages, and this project has only a CMakeLists.txt");
  }
  if (project.from_archive && request.mode == Mode::develop)
    throw InputError("--develop needs a folder: unpack the sdist first");
  if (!is_writable(project.root) || (is_folder(project.build()) && !is_writable(project.build()))) {
    throw Stop({.id = "tree-read-only",
                .family = "checkout",
                .summary = fmt::format("{} is read-only, and a build writes into it", project.root.string()),
                .fixes = {{.text = "copy it to a folder of your own, and build that"}}});
  }
}

void announce(const Setup& setup, Console& console, BuildOutcome& outcome) {
  const auto torch = setup.facts.get("torch.version");
  console.say_once("project", fmt::format("{}: {}", setup.project.root.string(), setup.project.description()));
  console.say_once("python", fmt::format("{} ({}){}", setup.python(), setup.facts.text("python.version"),
                                         torch && !setup.project.is_pytorch() ? ", with torch " + *torch : ""));
  Strings reused;
  for (const auto& [name, option] : setup.options) {
    if (option.origin == Origin::last_build) reused.push_back(fmt::format("{}={}", name, shell_quote(option.value)));
  }
  if (!reused.empty())
    outcome.choices.push_back({"reusing", join(reused, " "), "from the last build; NAME= forgets one, and clean all"});
  append(outcome.choices, setup.choices.explained);
  const auto& speedups = setup.speedups.explained;
  append(outcome.choices, speedups);
  for (const auto& [topic, value, reason] : outcome.choices)
    console.say_once(topic, fmt::format("{} ({})", value, reason));
}

/// Not an error, since which of these matter depends on the project and on the tools' versions.
std::optional<Finding> confusing_path(const fs::path& root) {
  const auto place = root.native().find_first_of("\"$;:\\\n");
  if (place == std::string::npos) return std::nullopt;
  const char letter = root.native()[place];
  return Finding{.id = "path-confuses-build-tools",
                 .family = "checkout",
                 .severity = Severity::warning,
                 .summary = fmt::format("the project's path has a {} in it, which CMake and Ninja often misread",
                                        letter == '\n' ? "line break" : fmt::format("'{}'", letter)),
                 .fixes = {{.text = "if the build fails, move the project to a path without one"}}};
}

/// Throws Stop for a failure that can be foreseen. Warnings are said now, and kept for the end.
void foresee_failures(const BuildRequest& request, const Setup& setup, Console& console, BuildOutcome& outcome) {
  Facts facts = facts_to_judge(request, setup);
  facts.fill(run_trials(facts, setup.environment));
  Findings findings = check_facts(builtin_problems(), facts).findings;
  if (const auto warning = confusing_path(setup.project.root)) findings.push_back(*warning);
  std::erase_if(findings, [&](const Finding& finding) { return contains(request.waived, finding.id); });
  for (auto& finding : findings) {
    if (finding.severity == Severity::error)
      finding.fixes.push_back({.text = fmt::format("if you know better, add --waive {}", finding.id)});
  }
  if (has_error(findings)) throw Stop(findings);
  for (const auto& finding : findings) console.say_once(name_of(finding.severity), finding.summary);
  outcome.findings = findings;
}

void supply_packages(const BuildContext& build, const PackageNeeds& needs) {
  if (needs.missing.empty()) return;

  build.run({.activity = "installing",
             .command = {install_missing_command(needs), build.setup.environment, "/"},
             .must_finish = true});
  build.note_change(fmt::format("installed {}", join(needs.missing, ", ")));
}

/// One attempt at a build that has been set up. `take_lock` gives the lock's descriptor.
void attempt_build(BuildRequest& request, const Setup& setup, const Record& record, Console& console,
                   BuildOutcome& outcome, const std::function<int()>& take_lock) {
  const Project& project = setup.project;
  outcome.facts = setup.facts;
  announce(setup, console, outcome);
  foresee_failures(request, setup, console, outcome);
  PackageNeeds needs = package_needs(setup, read_cmake_cache(project));
  add_dependencies(request, setup, console, needs);
  if (request.mode != Mode::wheel && project.driver != Driver::cmake) require_installable(setup, needs);
  outcome.commands = plain_commands(setup, request.mode);
  if (!needs.missing.empty() && needs.installer.empty()) throw Stop(packages_missing(needs));
  if (!needs.missing.empty())
    outcome.commands.insert(outcome.commands.begin(), shell_join(install_missing_command(needs)));
  outcome.commands = Shell(setup.facts).spelled(outcome.commands);
  if (request.dry_run) return;
  if (!needs.missing.empty()) console.require_consent(packages_missing(needs), request.yes);

  const int lock = take_lock();
  const OutputTracker tracker(project.root);
  outcome.log = project.state() / "build.log";
  Supervisor supervisor(console, outcome.log, lock, request.deadline);
  console.say_once("log", outcome.log.string());
  const BuildContext build{request, setup, console, supervisor, outcome};
  supply_packages(build, needs);
  request.repairs.stale_configuration.clear();  // This attempt sees to it.
  compile_project(build, record);
  deliver_and_verify(build, needs);
}

/// Of a failed attempt, only what it changed outlasts it.
void forget_attempt(BuildOutcome& outcome) {
  outcome.findings.clear();
  outcome.choices.clear();
  outcome.artifacts.clear();
  outcome.tests.clear();
}

void build_project(BuildRequest request, Project project, BuildOutcome& outcome) {
  request.waived = problem_ids(request.waived);
  require_usable_tree(request, project);
  // A tree that has never been built is locked only once it is sure to be, so that a refusal leaves nothing in it.
  std::optional<FileLock> lock;
  const auto take_lock = [&] {
    if (!lock) lock_tree(lock.emplace(project.state() / "lock"), project.root);
    return lock->descriptor();
  };
  if (is_folder(project.state()) && !request.dry_run) take_lock();

  Console console;
  Repairer repairer(request, project, console, outcome, take_lock);
  while (true) {
    std::optional<Setup> setup;
    try {
      const Record record = load_record(project.root);
      setup = set_up(request, project, record);
      return attempt_build(request, *setup, record, console, outcome, take_lock);
    } catch (Stop& stop) {
      if (!repairer.repair(stop.findings, setup)) throw;
    }
    forget_attempt(outcome);
  }
}

}  // namespace

BuildOutcome run_build(const BuildRequest& request) {
  const double start = now_seconds();
  BuildOutcome outcome;
  outcome.facts.set("build.command", request.command, "the command line");
  try {
    build_project(request, open_project(request.source), outcome);
  } catch (const Stop& stop) {
    outcome.findings.insert(outcome.findings.begin(), stop.findings.begin(), stop.findings.end());
  } catch (const Interrupted&) {
    outcome.interrupted = true;
  } catch (const OutOfTime&) {
    outcome.out_of_time = true;
  }
  outcome.seconds = now_seconds() - start;
  return outcome;
}

}  // namespace torchmake
