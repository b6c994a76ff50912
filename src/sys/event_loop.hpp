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
    /// Called with the exit status (see Output::status) once the child has ended and its streams are closed. If one of
    /// its own children keeps the streams open, the call comes a second after the child ended.
    std::function<void(int)> on_exit;
    bool own_session = false;
    std::vector<int> descriptors;  ///< The child inherits these as descriptors 3, 4 and so on.
  };

  EventLoop();
  ~EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Returns the child's process id. A child that cannot start has id 0, and ends with status 127.
  int spawn(Child child);
  void every(std::chrono::milliseconds period, std::function<void()> callback);
  void after(std::chrono::milliseconds delay, std::function<void()> callback);
  /// The signal's earlier action is restored when this loop is destroyed.
  void on_signal(int signal, std::function<void()> callback);
  /// Calls back once the other end of a pipe is closed. The loop takes the descriptor.
  void on_hangup(int descriptor, std::function<void()> callback);
  /// Sends the one-line response to a request. It may be stored and called later, even if the client has gone.
  using Respond = std::function<void(const std::string&)>;

  /// Listens on a Unix socket, and calls `on_request` with the line that each client sends.
  void serve(const fs::path& socket, std::function<void(std::string_view, Respond)> on_request);

  /// Receives each exception from a callback. Without such a handler, the exception leaves run().
  void on_error(std::function<void(const std::exception_ptr&)> handler);

  /// Handles events until stop() is called.
  void run();
  void stop();

  struct State;

 private:
  std::unique_ptr<State> m_state;
};

/// Sends a line to EventLoop::serve() and returns the response. Returns nothing if no server is listening.
std::optional<std::string> ask_socket(const fs::path& socket, std::string_view line);

}  // namespace torchmake
