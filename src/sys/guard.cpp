#include "sys/guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include "core/model/error.hpp"
#include "sys/process_table.hpp"
#include "sys/secrets.hpp"

namespace torchmake {
namespace {

constexpr int k_watched_pipe = 3;
constexpr int k_held_lock = 4;

/// Signals every process in a guardian's session except the guardian, including processes that start meanwhile.
void signal_guarded(int session, int signal) {
  std::set<int> reached = {session};
  for (std::size_t known = 0; std::exchange(known, reached.size()) < reached.size();) {
    for (const auto& process : session_processes(session)) {
      if (reached.insert(process.id).second) kill(process.id, signal);
    }
  }
}

/// Sends SIGTERM before SIGKILL, so that Ninja and Make can delete their half-written outputs.
void end_session_processes() {
  constexpr int k_sigterm_rounds = 100;
  constexpr int k_all_rounds = 1000;
  for (int round = 0; round < k_all_rounds; ++round) {
    auto processes = session_processes(getpid());
    std::erase_if(processes, [](const ProcessState& process) { return process.id == getpid(); });
    if (processes.empty()) return;
    if (round % 10 == 0) {
      for (const auto& process : processes) {
        kill(process.id, round < k_sigterm_rounds ? SIGTERM : SIGKILL);
        kill(process.id, SIGCONT);  // It may have been paused.
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace

Guard::Guard(EventLoop& loop, EventLoop::Child child, const GuardOptions& options) {
  const auto [reader, writer] = open_pipe();
  m_pipe = writer;
  // /proc/self/exe works even if the executable has been replaced, and `pkill torchmake` does not match that name.
  child.command.arguments.insert(child.command.arguments.begin(), {"/proc/self/exe", std::string(k_guard_argument),
                                                                   options.scratch, options.finish_into});
  child.own_session = true;
  child.descriptors = {reader, options.lock};
  m_session = loop.spawn(std::move(child));
  close(reader);
}

void Guard::release() {
  if (m_pipe >= 0) close(std::exchange(m_pipe, -1));
}

void Guard::pause() const {
  if (m_session != 0) signal_guarded(m_session, SIGSTOP);
}

void Guard::resume() const {
  if (m_session != 0) signal_guarded(m_session, SIGCONT);
}

int run_guardian(const Strings& arguments) {
  if (arguments.size() < 3 || getsid(0) != getpid()) throw InputError("--guard is for torchmake's own use");
  const std::string& scratch = arguments[0];
  const std::string& finish_into = arguments[1];
  for (const int descriptor : {k_watched_pipe, k_held_lock}) fcntl(descriptor, F_SETFD, FD_CLOEXEC);

  int result = 128 + SIGTERM;
  EventLoop loop;
  std::ofstream log;
  SecretFilter secrets;
  EventLoop::OnText on_out;
  if (finish_into.empty()) {
    loop.on_hangup(k_watched_pipe, [&] { loop.stop(); });
  } else {
    log.open(finish_into, std::ios::app | std::ios::binary);
    on_out = [&](std::string_view text) { log << secrets.feed(text) << std::flush; };
  }
  loop.on_signal(SIGTERM, [&] { loop.stop(); });
  loop.spawn({.command = {{arguments.begin() + 2, arguments.end()}}, .on_out = on_out, .on_exit = [&](int status) {
                result = status;
                loop.stop();
              }});
  loop.run();
  log << secrets.finish() << std::flush;
  end_session_processes();
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  return result;
}

}  // namespace torchmake
