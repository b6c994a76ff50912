#include "workflow/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "core/explain/explainer.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "supply/toolchain/supplier.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"
#include "sys/process_table.hpp"
#include "workflow/backends/shim_server.hpp"
#include "workflow/backends/stubs.hpp"
#include "workflow/launcher.hpp"
#include "workflow/program_tools.hpp"

namespace torchmake {
namespace {

/// The program itself if it is a Python, or that of the environment that holds it, as with torchrun.
std::string python_behind(const fs::path& program) {
  if (program.filename().string().starts_with("python")) return program;
  const fs::path prefix = program.parent_path().parent_path();
  const bool is_environment = is_file(prefix / "pyvenv.cfg") || is_folder(prefix / "conda-meta");
  return is_environment && is_executable(prefix / "bin/python") ? prefix / "bin/python" : "";
}

/// torch calls Ninja in the folder of a file that names the compiler in `cxx`.
bool builds_torch_extension(const ShimRequest& request) {
  const auto is_other_use = [](const std::string& word) {
    return word == "--version" || word.starts_with("-t") || word.starts_with("-f") || word.starts_with("-C");
  };
  return std::ranges::none_of(request.command, is_other_use) &&
         contains(read_file(request.folder / "build.ninja").value_or(""), "\ncxx = ");
}

/// Serves until `program` has ended. What outlives it finds no socket, and compiles as it would without torchmake.
void serve_program(int program, const ProgramRequest& run, const ProgramSetting& setting, const fs::path& state,
                   const fs::path& launcher_stub, const SayReady& ready) {
  const Options options = gather_options({}, setting.environment, {});
  Launcher launcher(
      choose_speedups({.plain = run.plain}, {.state = state}, options, setting.facts, setting.environment), "run");
  EventLoop loop;
  launcher.serve(loop, state / "socket", [&](const ShimRequest& request) {
    if (!builds_torch_extension(request)) return request.command;
    Strings command = launcher.prepare_ninja(
        {with_launcher_in_manifest(request, launcher_stub), setting.environment, request.folder});
    command.insert(command.begin(), {setting.environment.at(k_program_variable), "run", k_explained_option, "--python",
                                     setting.facts.text("python.path"), "--"});
    return command;
  });
  loop.every(std::chrono::milliseconds(200), [&] {
    if (!process_state(program)) loop.stop();
  });
  // A scheduler signals every process of a job, and the program may go on after any of these.
  for (const int signal : {SIGTERM, SIGHUP, SIGINT, SIGUSR1, SIGUSR2}) loop.on_signal(signal, [] {});
  ready(state / "socket");
  loop.run();
  if (!run.trace.empty()) write_file(run.trace, launcher.timeline().trace());
}

/// Starts the server, and returns the environment that leads to it. Throws SystemError.
Variables watch_compiles(const ProgramRequest& request, ProgramSetting setting) {
  const auto ninja = setting.facts.get("ninja.path");
  if (!ninja) throw SystemError("there is no ninja, which torch needs for them: python -m pip install ninja");
  // The launcher's path is part of each command, so it has to be the same for the next run.
  const fs::path stubs = cache_folder() / "run" / folder_key(*ninja);
  const fs::path launcher_stub = write_launcher_stubs(stubs);
  write_file(stubs / "ninja", stub_text(Shim::build_tool, *ninja), true);

  Variables& environment = setting.environment;
  environment["PATH"] = fmt::format("{}:{}", stubs.string(), variable(environment, "PATH").value_or("/usr/bin:/bin"));
  environment[k_program_variable] = own_executable();
  environment["TORCH_NO_COMPILER_WRAPPER"] = "1";  // The launcher calls the cache.

  const auto socket = start_detached([&, program = getpid()](const SayReady& ready) {
    const TemporaryFolder state(temporary_parent(k_longest_socket_parent));
    serve_program(program, request, setting, state.path(), launcher_stub, ready);
  });
  if (!socket) throw SystemError("torchmake's server did not start");
  environment[k_socket_variable] = *socket;
  return environment;
}

Variables environment_for(const ProgramRequest& request, const fs::path& program) {
  Console console;
  const std::string python = request.python.empty() ? python_behind(program) : request.python;
  const ProgramSetting setting = supply_program_tools(python, request.yes, console);
  try {
    return watch_compiles(request, setting);
  } catch (const SystemError& error) {
    console.say("torchmake", fmt::format("compiles will not be looked after: {}", error.what()));
    return setting.environment;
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
  // Below another torchmake, its compiles are looked after already.
  if (!variable(own, k_socket_variable)) {
    for (const auto& [key, value] : environment_for(request, *program)) setenv(key.c_str(), value.c_str(), 1);
  }
  replace_process(request.command);
}

int run_ninja_explained(const ProgramRequest& request) {
  std::string log;
  int status = 0;
  EventLoop loop;
  loop.spawn({.command = {request.command},
              .on_out =
                  [&](std::string_view text) {
                    std::cout << text << std::flush;
                    log += text;
                  },
              .on_exit =
                  [&](int result) {
                    status = result;
                    loop.stop();
                  }});
  loop.run();
  if (status == 0) return 0;

  Explainer explainer(builtin_problems(), probe_for_program(request.python, current_environment()));
  explainer.begin("ninja");
  explainer.feed(log);
  auto [findings, facts] = explainer.finish();
  std::erase_if(findings, [](const Finding& finding) { return finding.family == "incomplete-log"; });
  for (auto& finding : findings) {
    // The commands for these build a project's folder, and here there is none.
    for (auto& fix : finding.fixes) fix.action = Action::none;
  }
  if (!findings.empty()) std::cout << "\ntorchmake explains:\n" << findings_text(findings, facts, false);
  return status;
}

}  // namespace torchmake
