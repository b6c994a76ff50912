#pragma once

#include <fstream>
#include <functional>
#include <string_view>

#include "engine/shim/shim.hpp"
#include "sys/process.hpp"
#include "workflow/console.hpp"
#include "workflow/launcher.hpp"

namespace torchmake {

struct Stage {
  std::string activity;  ///< For the live line: "building".
  Command command;
  /// What to run in place of Ninja or Make. It may throw, which stops the stage.
  std::function<Strings(const ShimRequest&)> on_shim;
  Launcher* launcher = nullptr;  ///< Needed with `on_shim`.
  /// An installation that is stopped halfway breaks the environment, so it outlives Ctrl-C and even a kill.
  bool must_finish = false;
};

/// Runs a build's stages, each below a guardian, with both its streams in the log and its progress on the console.
class Supervisor {
 public:
  /// Starts a new log. The guardians keep the lock's descriptor open.
  Supervisor(Console& console, fs::path log, int lock, std::optional<double> deadline);

  /// Returns its status, once none of its processes is left. Throws Interrupted after Ctrl-C, and OutOfTime.
  int run(Stage stage);

  /// Adds to the log. Throws SystemError if it cannot.
  void log(std::string_view text);

 private:
  Console& m_console;
  fs::path m_log_path;
  std::ofstream m_log;
  int m_lock;
  std::optional<double> m_deadline;
};

}  // namespace torchmake
