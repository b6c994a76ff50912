#include "workflow/supervisor.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/log/lines.hpp"
#include "core/model/error.hpp"
#include "sys/environment.hpp"
#include "sys/guard.hpp"
#include "sys/terminal.hpp"
#include "workflow/step_watch.hpp"

namespace torchmake {
namespace {

/// Ninja ends this line with a space. That tells it from what a step that succeeds may print.
bool has_failed_step(std::string_view output) {
  static const LazyRE2 k_failed = {R"((?m)^(?:\x1b\[31m)?FAILED: .*\S $)", RE2::Latin1};
  return RE2::PartialMatch({output.data(), output.size()}, *k_failed);
}

}  // namespace

Supervisor::Supervisor(Console& console, fs::path log, int lock, std::optional<double> deadline)
    : m_console(console), m_log_path(std::move(log)), m_lock(lock), m_deadline(deadline) {
  std::error_code none_yet;
  fs::rename(m_log_path, fs::path(m_log_path).replace_extension(".previous.log"), none_yet);
  m_log.open(m_log_path, std::ios::app | std::ios::binary);
}

void Supervisor::log(std::string_view text) {
  if (!(m_log << text << std::flush)) {
    throw SystemError(fmt::format("cannot write {}: {}", m_log_path.string(), std::strerror(errno)));
  }
}

int Supervisor::run(Stage stage) {
  const TemporaryFolder scratch(temporary_parent(k_longest_socket_parent));
  const fs::path socket = scratch.path() / "socket";
  Variables& environment = stage.command.environment.value();
  environment["TMPDIR"] = scratch.path();
  environment[k_socket_variable] = socket;
  environment[k_program_variable] = own_executable();
  log(fmt::format("+ {}\n", shell_join(stage.command.arguments)));

  int status = 0;
  std::exception_ptr reason_to_stop;
  {
    EventLoop loop;
    std::optional<Guard> guard;
    // The reason is thrown only once the guardian has ended every process.
    const auto unless_stopping = [&](const auto& work) {
      try {
        if (!reason_to_stop) work();
      } catch (...) {
        reason_to_stop = std::current_exception();
        guard->release();
      }
    };
    Progress progress;
    StepWatch steps;
    LineReader lines([&](const Line& line) { progress.read(line.text, now_seconds()); });

    for (const int signal : {SIGINT, SIGTERM})
      loop.on_signal(signal, [&] { unless_stopping([] { throw Interrupted(); }); });
    loop.on_signal(SIGTSTP, [&] {
      if (!stage.must_finish) guard->pause();
      m_console.clear_status();
      suspend_self();
      guard->resume();
    });
    if (stage.on_shim) {
      stage.launcher->serve(loop, socket, [&](const ShimRequest& request) {
        Strings command;
        unless_stopping([&] { command = stage.on_shim(request); });
        return command;
      });
    }
    loop.every(std::chrono::seconds(1), [&] {
      std::error_code ignored;
      fs::last_write_time(m_log_path, fs::file_time_type::clock::now(), ignored);  // Dates a kill, for OutputTracker.
      if (m_deadline && now_seconds() >= *m_deadline && !stage.must_finish) unless_stopping([] { throw OutOfTime(); });
      m_console.status(progress.text(stage.activity, steps.slowest(guard->session(), now_seconds()), now_seconds()));
    });
    const auto on_out = [&](std::string_view text) {
      lines.feed(text);
      if (stage.launcher != nullptr && has_failed_step(text)) stage.launcher->wind_down();
      unless_stopping([&] { log(text); });
    };
    const auto on_exit = [&](int code) {
      status = code;
      loop.stop();
    };
    guard.emplace(loop, EventLoop::Child{.command = stage.command, .on_out = on_out, .on_exit = on_exit},
                  GuardOptions{scratch.path(), m_lock, stage.must_finish ? m_log_path : fs::path()});
    loop.run();
  }
  m_console.clear_status();
  if (reason_to_stop) std::rethrow_exception(reason_to_stop);
  return status;
}

}  // namespace torchmake
