// A killed process cannot clean up after itself, and Ninja gives each compiler a process group of its own, so
// signalling a group misses them. A command therefore runs below a guardian: this program again, leading a new
// session and watching a pipe. When the pipe closes, for whatever reason, it ends every process of that session.
#pragma once

#include <string_view>

#include "sys/event_loop.hpp"

namespace torchmake {

/// The first argument that makes this program a guardian.
inline constexpr std::string_view k_guard_argument = "--guard";

struct GuardOptions {
  fs::path scratch;  ///< A folder to remove once the session is empty.
  int lock = -1;     ///< A descriptor to hold open until then.
  /// For a command that does harm when stopped halfway: it runs to its end, and writes to this file.
  fs::path finish_into;
};

class Guard {
 public:
  Guard(EventLoop& loop, EventLoop::Child child, const GuardOptions& options);
  ~Guard() { release(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  int session() const { return m_session; }
  /// Has the command stopped. The child's on_exit follows once nothing of it is left.
  void release();
  /// The terminal's Ctrl-Z and `fg` do not reach another session. The guardian itself stays awake.
  void pause() const;
  void resume() const;

 private:
  int m_pipe = -1;
  int m_session = 0;
};

/// The guardian's main function. `arguments` follow k_guard_argument.
int run_guardian(const Strings& arguments);

}  // namespace torchmake
