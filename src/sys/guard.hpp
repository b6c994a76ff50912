// A killed process cannot clean up after itself. Ninja puts each compiler in its own process group, so signalling one
// group misses them. Each command therefore runs under a guardian: a second torchmake process that leads a new session
// and watches a pipe. When the pipe closes, for any reason, the guardian ends every process in the session.
#pragma once

#include <string_view>

#include "sys/event_loop.hpp"

namespace torchmake {

/// The first argument that makes this program a guardian.
inline constexpr std::string_view k_guard_argument = "--guard";

struct GuardOptions {
  fs::path scratch;  ///< A folder to remove once the session is empty.
  int lock = -1;     ///< A descriptor to hold open until then.
  /// Set for a command that must not stop halfway. The command then runs to its end, with its output in this file.
  fs::path finish_into;
};

class Guard {
 public:
  Guard(EventLoop& loop, EventLoop::Child child, const GuardOptions& options);
  ~Guard() { release(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  int session() const { return m_session; }
  /// Tells the guardian to stop the command. The child's on_exit is called once all its processes have ended.
  void release();
  /// These forward Ctrl-Z and `fg`, which do not reach another session. The guardian itself keeps running.
  void pause() const;
  void resume() const;

 private:
  int m_pipe = -1;
  int m_session = 0;
};

/// The guardian's main function. `arguments` follow k_guard_argument.
int run_guardian(const Strings& arguments);

}  // namespace torchmake
