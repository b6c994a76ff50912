#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct Command {
  Strings arguments;
  std::optional<Variables> environment;  ///< The whole environment. If unset, it is inherited.
  fs::path folder;                       ///< The working folder. If empty, it is inherited.
};

struct Output {
  int status = 0;  ///< As a shell reports it: 127 if it could not start, 128 + N after signal N.
  bool timed_out = false;
  std::string out;
  std::string err;
  double cpu_seconds = 0;  ///< Set only by run_measured().
  long long peak_mib = 0;  ///< The peak memory of the largest process. Set only by run_measured().

  bool ok() const { return status == 0 && !timed_out; }
};

/// Runs a command with no input and returns its output. After `limit`, the command and its children are killed and not
/// waited for, because a process stuck in a broken driver never ends. They are also killed if this process dies. Safe
/// to call from several threads.
Output capture(const Command& command, std::chrono::milliseconds limit = std::chrono::seconds(10));

/// Runs a command with this process's folder, process group and input. Returns its output, CPU time and memory use.
Output run_measured(const Command& command);

/// Runs the commands, `jobs` at a time and with no time limit. They stay in this session, so they end with the build.
std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs);

/// Runs a command and returns its status. `on_out` receives both output streams, in order.
int run_streamed(const Command& command, const std::function<void(std::string_view)>& on_out);

/// Runs a command on this process's streams, and returns its status.
inline int run_attached(const Command& command) { return run_streamed(command, nullptr); }

/// Sends SIGINT to a process's group, or only to the process if torchmake shares that group. Ignores an ended process.
void interrupt_job(int id);

struct Pipe {
  int reader = -1;
  int writer = -1;
};

/// Both ends close on exec. Throws SystemError.
Pipe open_pipe();

/// The null-terminated array that exec takes, pointing into `texts`.
std::vector<char*> c_strings(Strings& texts);

/// Replaces this process with the command. Throws SystemError if the command cannot start.
[[noreturn]] void replace_process(const Strings& arguments);

using SayReady = std::function<void(const std::string&)>;

/// Runs `work` in a forked daemon process, without a terminal or streams. Returns the short text that `work` passes to
/// SayReady, or nothing if the daemon ended before that. No other thread may be running.
std::optional<std::string> start_detached(const std::function<void(const SayReady&)>& work);

}  // namespace torchmake
