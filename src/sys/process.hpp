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
  std::optional<Variables> environment;  ///< The whole of it; unset means this process's.
  fs::path folder;                       ///< Empty means this process's.
};

struct Output {
  int status = 0;  ///< As a shell reports it: 127 if it could not start, 128 + N after signal N.
  bool timed_out = false;
  std::string out;
  std::string err;
  double cpu_seconds = 0;  ///< This and the next are run_measured's alone.
  long long peak_mib = 0;  ///< Of its largest process.

  bool ok() const { return status == 0 && !timed_out; }
};

/// Runs a command with no input and returns what it printed. Past `limit` it is killed with its children, and not
/// waited for: a process stuck in a broken driver never ends. Nor do they outlive this process. Safe to call from
/// several threads.
Output capture(const Command& command, std::chrono::milliseconds limit = std::chrono::seconds(10));

/// Runs a command in this process's folder, group and input, and returns what it printed and what it cost.
Output run_measured(const Command& command);

/// Runs the commands, `jobs` at a time and with no time limit. They stay in this session, so they end with the build.
std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs);

/// Runs a command and returns its status. `on_out` receives both output streams, in order.
int run_streamed(const Command& command, const std::function<void(std::string_view)>& on_out);

/// Runs a command on this process's streams, and returns its status.
inline int run_attached(const Command& command) { return run_streamed(command, nullptr); }

/// Sends SIGINT to a process's group, or to it alone if that group is also this one's. One that has ended is passed
/// over.
void interrupt_job(int id);

struct Pipe {
  int reader = -1;
  int writer = -1;
};

/// Both ends close on exec. Throws SystemError.
Pipe open_pipe();

/// The null-terminated array that exec takes, pointing into `texts`.
std::vector<char*> c_strings(Strings& texts);

/// Becomes the command. Throws SystemError if it cannot start.
[[noreturn]] void replace_process(const Strings& arguments);

using SayReady = std::function<void(const std::string&)>;

/// Runs `work` in a copy of this process that is nobody's child and has no terminal or streams. Returns the short text
/// with which it says that it is ready, or nothing if it ended first. No other thread may be running.
std::optional<std::string> start_detached(const std::function<void(const SayReady&)>& work);

}  // namespace torchmake
