#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "sys/process.hpp"

namespace torchmake {

/// Child processes, timers, signals and a socket, served on one thread.
class EventLoop {
 public:
  using OnText = std::function<void(std::string_view)>;

  struct Child {
    Command command;
    OnText on_out;  ///< Unset: the child shares this process's three streams.
    OnText on_err;  ///< Unset: both streams go to on_out, in order.
    /// Called with Output::status once the child has ended and its streams are closed; or a second after its end, if
    /// something that it started holds on to them.
    std::function<void(int)> on_exit;
    bool own_session = false;
    std::vector<int> descriptors;  ///< Passed on as 3, 4…
  };

  EventLoop();
  ~EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Returns the child's process id. One that cannot start has id 0, and ends with status 127.
  int spawn(Child child);
  void every(std::chrono::milliseconds period, std::function<void()> callback);
  void after(std::chrono::milliseconds delay, std::function<void()> callback);
  /// The signal gets its earlier action back with the end of this loop.
  void on_signal(int signal, std::function<void()> callback);
  /// Calls back once the other end of a pipe is closed. The loop takes the descriptor.
  void on_hangup(int descriptor, std::function<void()> callback);
  /// Sends the one line that answers a request. It may be kept and called later, also if the asker has gone.
  using Respond = std::function<void(const std::string&)>;

  /// Passes on each line that arrives on a Unix socket.
  void serve(const fs::path& socket, std::function<void(std::string_view, Respond)> on_request);

  /// Receives each exception from a callback. Without such a handler, the exception leaves run().
  void on_error(std::function<void(const std::exception_ptr&)> handler);

  /// Serves until stop().
  void run();
  void stop();

  struct State;

 private:
  std::unique_ptr<State> m_state;
};

/// Sends a line to EventLoop::serve and returns the answer; nothing if no one is listening.
std::optional<std::string> ask_socket(const fs::path& socket, std::string_view line);

}  // namespace torchmake
