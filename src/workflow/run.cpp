// `run` becomes the user's program, so the process id, streams, terminal, signals and exit status are simply the
// program's. A detached server serves the launcher while that process lives, and a `ninja` stub on PATH leads to it.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "core/explain/explainer.hpp"
#include "core/knowledge/derive.hpp"
#include "core/model/error.hpp"
#include "core/report/commands.hpp"
#include "core/report/text.hpp"
#include "engine/command/ninja_file.hpp"
#include "engine/compile_server.hpp"
#include "host/machine/jit.hpp"
#include "host/machine/machine.hpp"
#include "supply/toolchain/supplier.hpp"
#include "sys/environment.hpp"
#include "sys/open_files.hpp"
#include "sys/process_table.hpp"
#include "workflow/commands.hpp"
#include "workflow/repair/repair_loop.hpp"

namespace torchmake {
namespace {

/// The program itself if it is a Python, or that of the environment that holds it, as with torchrun.
std::string python_behind(const fs::path& program) {
  if (program.filename().string().starts_with("python")) return program;
  const fs::path prefix = program.parent_path().parent_path();
  const bool is_environment = is_file(prefix / "pyvenv.cfg") || is_folder(prefix / "conda-meta");
  return is_environment && is_executable(prefix / "bin/python") ? prefix / "bin/python" : "";
}

/// This machine, as a place to compile extensions for this Python's torch.
Facts probe_for_program(const std::string& python, const Variables& environment) {
  Facts facts = without_checkout(probe_machine({.python = python, .environment = environment}));
  // torch compiles for the GPUs that it sees, or for those that are named.
  const bool has_target = derive_facts(facts).has("gpu.capability") || variable(environment, "TORCH_CUDA_ARCH_LIST");
  facts.set("env.USE_CUDA", facts.version("torch.cuda") && has_target ? "1" : "0", "torch and the GPUs");
  return facts;
}

/// The program may never compile anything, and its input is its own. So no question is asked: only --yes consents.
class ProgramRepairs final : public RepairEffects {
 public:
  ProgramRepairs(Console& console, bool yes) : m_console(console), m_yes(yes) {}

  bool consents(Finding& finding, const Strings& shown) override {
    if (m_yes) report(shown.front());
    if (!m_yes)
      finding.fixes.insert(finding.fixes.begin(), {.text = "with --yes, torchmake would go ahead: " + shown.front()});
    return m_yes;
  }
  void report(const std::string& change) override { m_console.say("torchmake", change); }

 private:
  Console& m_console;
  bool m_yes;
};

Pass foresee_for_program(const std::string& python, const Repairs& repairs) {
  BuildVariables variables({.environment = current_environment()});
  variables.repair(repairs.variables(variables.given()));
  Pass pass{.environment = variables.environment(), .intent = {variables.given()}};
  pass.facts = probe_for_program(python, pass.environment);
  if (!pass.facts.has("torch.version")) return pass;
  const bool lacks_toolkit = pass.facts.is("env.USE_CUDA", "1") && !pass.facts.has("cuda.home");
  const Findings known = lacks_toolkit ? Findings{known_finding("no-cuda-toolkit")} : Findings{};
  pass.findings = foresee(Purpose::run, pass.facts, pass.environment, {}, {}, known).verdict.findings;
  std::erase_if(pass.findings, [](const Finding& finding) { return finding.severity == Severity::note; });
  return pass;
}

/// Serves until `program` has ended. A process that outlives it finds no socket, and compiles as it would without
/// torchmake.
void serve_program(int program, const ProgramRequest& run, const Pass& setting, const fs::path& launcher,
                   const SayReady& ready) {
  const TemporaryFolder state(temporary_parent(k_longest_socket_parent));
  const Speedups speedups = choose_speedups({.plain = run.plain}, {.state = state.path()},
                                            BuildVariables({.environment = setting.environment}), setting.facts);
  const bool has_job_limit = variable(setting.environment, "MAX_JOBS").has_value();
  const Strings explaining = {setting.environment.at(k_program_variable), "run", k_explained_option, "--python",
                              setting.facts.text("python.path"),          "--"};
  const auto answer = [&](const BuildToolCall& ninja, CompileServer& server) {
    const auto launched = with_launcher(ninja, launcher, state.path() / "manifests");
    const BuildToolCall call(
        {launched ? launched->command : ninja.command.arguments, ninja.command.environment, ninja.command.folder});
    // Any other use of Ninja keeps its job count, unless the user has set a limit.
    if (!launched) return has_job_limit ? server.with_job_count(call, false) : call.command.arguments;
    server.remove_outdated(call);
    return concatenated(explaining, server.with_job_count(call, launched->launches_every_compile));
  };
  CompileServer server(
      speedups, "run", launcher.parent_path() / "inputs",
      {.on_build_tool = [&](const BuildToolCall& call, bool /*is_nested*/) { return answer(call, server); }});
  EventLoop loop;
  Variables served;
  server.start(loop, state.path(), served);
  loop.every(std::chrono::milliseconds(200), [&] {
    if (!process_state(program)) loop.stop();
  });
  // A cluster's scheduler signals every process of a job, and the program may go on after any of these signals.
  for (const int signal : {SIGTERM, SIGHUP, SIGINT, SIGUSR1, SIGUSR2}) loop.on_signal(signal, [] {});
  ready(served.at(k_socket_variable));
  loop.run();
  if (!run.trace.empty()) write_file(run.trace, server.timeline().trace());
}

/// Starts the server, and returns the environment that leads to it. Throws SystemError.
Variables watch_compiles(const ProgramRequest& request, Pass setting) {
  const auto ninja = setting.facts.get("ninja.path");
  if (!ninja) throw SystemError("there is no ninja, which torch needs for them: python -m pip install ninja");
  // The launcher's path is part of each command, so it has to be the same in the next run.
  const fs::path stubs = cache_folder() / "run" / folder_key(*ninja);
  install_stubs(stubs, {{"ninja", *ninja}}, setting.environment);
  setting.environment[k_program_variable] = own_executable();
  const auto socket = start_detached([&, program = getpid()](const SayReady& ready) {
    serve_program(program, request, setting, stubs / "launch", ready);
  });
  if (!socket) throw SystemError("torchmake's server did not start");
  setting.environment[k_socket_variable] = *socket;
  return setting.environment;
}

/// Removes the locks that killed compiles left in torch's extension cache. Returns false if some lock is kept, because
/// another machine may hold it.
bool remove_stale_locks(const Pass& pass, bool yes, Console& console) {
  bool has_removed_all = true;
  for (const auto& lock : stale_jit_locks({.environment = pass.environment}, pass.facts)) {
    std::error_code error;
    if ((yes || is_open_anywhere(lock) == false) && fs::is_empty(lock, error) && fs::remove(lock, error)) {
      console.say("torchmake", fmt::format("removed the lock {}, which a killed compile left", lock.string()));
    } else {
      has_removed_all = false;
    }
  }
  return has_removed_all;
}

/// Gives the program the tools that a build would get. What cannot be repaired is only a warning.
Variables environment_for(const ProgramRequest& request, const fs::path& program) {
  Console console;
  ProgramRepairs effects(console, request.yes);
  const std::string python = request.python.empty() ? python_behind(program) : request.python;
  Pass pass = run_with_repairs({}, RepairScope::tools, effects,
                               [&](const Repairs& repairs) { return foresee_for_program(python, repairs); });
  // The launcher compiles again whatever is older than torch's headers.
  if (pass.facts.has("ninja.path"))
    std::erase_if(pass.findings, [](const Finding& finding) { return finding.id == "jit-build-predates-torch"; });
  const auto lock = std::ranges::find(pass.findings, "jit-lock-stale", &Finding::id);
  if (lock != pass.findings.end() && remove_stale_locks(pass, request.yes, console)) {
    pass.findings.erase(lock);
  } else if (lock != pass.findings.end() && !request.yes) {
    lock->fixes.insert(lock->fixes.begin(), {.text = "with --yes, torchmake would remove it"});
  }
  for (const auto& finding : pass.findings) {
    console.say("torchmake", fmt::format("warning[{}]: {}", finding.id, finding.summary));
    if (!finding.detail.empty()) console.say("", finding.detail);
    for (const auto& fix : finding.fixes) {
      console.say("", fix.text);
      for (const auto& command : fix_commands(fix, pass.facts)) console.say("", "  " + command);
    }
  }
  // torch looks for a toolkit in fewer places, and must use the one that was judged.
  if (pass.facts.is("env.USE_CUDA", "1") && pass.facts.has("cuda.home"))
    pass.environment.try_emplace("CUDA_HOME", pass.facts.text("cuda.home"));
  try {
    return watch_compiles(request, pass);
  } catch (const SystemError& error) {
    console.say("torchmake", fmt::format("compiles will run without torchmake's help: {}", error.what()));
    return pass.environment;
  }
}

}  // namespace

int run_program(const ProgramRequest& request) {
  const Variables own = current_environment();
  const std::string& name = request.command.front();
  const auto program = find_program(name, own);
  if (!program) {
    const bool exists = contains(name, "/") && is_file(name);
    std::cerr << printable(fmt::format("torchmake: {}: {}", name, exists ? "it is not executable" : "no such program"))
              << '\n';
    return exists ? 126 : 127;
  }
  // Below another torchmake, that one already serves the compiles.
  if (!variable(own, k_socket_variable)) {
    for (const auto& [key, value] : environment_for(request, *program)) setenv(key.c_str(), value.c_str(), 1);
  }
  replace_process(request.command);
}

int run_ninja_explained(const ProgramRequest& request) {
  std::string log;
  const int status = run_streamed({request.command}, [&](std::string_view text) {
    std::cout << text << std::flush;
    log += text;
  });
  if (status == 0) return 0;

  Explainer explainer(builtin_problems(), probe_for_program(request.python, current_environment()));
  explainer.begin("ninja");
  explainer.feed(log);
  auto [findings, facts] = explainer.finish();
  std::erase_if(findings, [](const Finding& finding) { return finding.family == "incomplete-log"; });
  for (auto& finding : findings) {
    // The commands for these build a project's folder, and here there is none.
    for (auto& fix : finding.fixes)
      std::erase_if(fix.actions, [](const Action& action) { return std::holds_alternative<BuildAgain>(action); });
  }
  if (!findings.empty()) std::cout << "\ntorchmake explains:\n" << findings_text(findings, facts, false);
  return status;
}

}  // namespace torchmake
