#include "sys/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/model/error.hpp"
#include "sys/event_loop.hpp"

namespace torchmake {
namespace {

/// A pipe that makes the kernel kill a process group when this object is destroyed or this process dies.
class GroupKiller {
 public:
  GroupKiller() {
    fcntl(m_ends.reader, F_SETSIG, SIGKILL);
    fcntl(m_ends.reader, F_SETFL, O_ASYNC);
  }
  ~GroupKiller() {
    close(m_ends.writer);
    close(m_ends.reader);
  }
  GroupKiller(const GroupKiller&) = delete;
  GroupKiller& operator=(const GroupKiller&) = delete;

  /// Starts the child as a process group of its own, and ties that group to the pipe.
  int spawn(EventLoop& loop, EventLoop::Child child) const {
    // The child names itself just after the fork, because this process may be killed before it can name the child.
    static thread_local int reader_of_next_child = -1;
    [[maybe_unused]] static const int k_registered = pthread_atfork(nullptr, nullptr, [] {
      if (reader_of_next_child >= 0) fcntl(reader_of_next_child, F_SETOWN, -getpid());
    });
    child.own_session = true;
    child.descriptors = {m_ends.reader};
    reader_of_next_child = m_ends.reader;
    const int group = loop.spawn(std::move(child));
    reader_of_next_child = -1;
    // libuv may start a child without fork().
    if (group != 0) fcntl(m_ends.reader, F_SETOWN, -group);
    return group;
  }

 private:
  Pipe m_ends = open_pipe();
};

}  // namespace

void interrupt_job(int id) {
  // getpgid() returns -1 for an ended process, and kill(1) would signal init. For group 1, kill(-1) signals everyone.
  if (const int group = getpgid(id); group > 0) kill(group == getpgrp() || group == 1 ? id : -group, SIGINT);
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw SystemError("cannot make a pipe: too many open files");
  return {ends[0], ends[1]};
}

std::vector<char*> c_strings(Strings& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Output capture(const Command& command, std::chrono::milliseconds limit) {
  Output output;
  const GroupKiller killer;
  EventLoop loop;
  const int pid = killer.spawn(loop, {.command = command,
                                      .on_out = [&](std::string_view text) { output.out += text; },
                                      .on_err = [&](std::string_view text) { output.err += text; },
                                      .on_exit =
                                          [&](int status) {
                                            output.status = status;
                                            loop.stop();
                                          }});
  loop.after(limit, [&] {
    if (pid != 0) kill(-pid, SIGKILL);
    output.status = 128 + SIGKILL;
    output.timed_out = true;
    loop.stop();
  });
  loop.run();
  return output;
}

Output run_measured(const Command& command) {
  // libuv does not report resource usage. Unlike pipes, in-memory files need no reader, and a daemon cannot block them.
  const std::array<int, 2> streams = {memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, streams[0], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, streams[1], STDERR_FILENO);
  Strings arguments = command.arguments;
  Strings assignments;
  for (const auto& [name, value] : command.environment.value())
    assignments.push_back(fmt::format("{}={}", name, value));
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front().c_str(), &actions, nullptr, c_strings(arguments).data(),
                                 c_strings(assignments).data());
  posix_spawn_file_actions_destroy(&actions);
  Output output{.status = 127};
  int status = 0;
  rusage usage{};
  if (error == 0 && wait4(child, &status, 0, &usage) == child)
    output.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  const auto drain = [](int stream) {
    std::string text(static_cast<std::size_t>(std::max<off_t>(lseek(stream, 0, SEEK_END), 0)), '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(stream, text.data(), text.size(), 0), 0)));
    close(stream);
    return text;
  };
  output.out = drain(streams[0]);
  output.err = drain(streams[1]);
  if (error != 0) output.err = fmt::format("cannot run {}: {}\n", arguments.front(), std::strerror(error));
  for (const timeval& time : {usage.ru_utime, usage.ru_stime})
    output.cpu_seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  output.peak_mib = usage.ru_maxrss / 1024;
  return output;
}

std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs) {
  std::vector<Output> outputs(commands.size());
  if (commands.empty()) return outputs;
  EventLoop loop;
  std::size_t started = 0;
  std::size_t ended = 0;
  std::function<void()> start_next = [&] {
    if (started == commands.size()) return;
    Output* output = &outputs[started];
    loop.spawn({.command = commands[started++],
                .on_out = [output](std::string_view text) { output->out += text; },
                .on_err = [output](std::string_view text) { output->err += text; },
                .on_exit =
                    [&, output](int status) {
                      output->status = status;
                      ++ended == commands.size() ? loop.stop() : start_next();
                    }});
  };
  for (std::size_t job = 0; job < std::min(jobs, commands.size()); ++job) start_next();
  loop.run();
  return outputs;
}

int run_streamed(const Command& command, const std::function<void(std::string_view)>& on_out) {
  int result = 0;
  EventLoop loop;
  loop.spawn({.command = command, .on_out = on_out, .on_exit = [&](int status) {
                result = status;
                loop.stop();
              }});
  loop.run();
  return result;
}

void replace_process(const Strings& arguments) {
  Strings owned = arguments;
  const auto pointers = c_strings(owned);
  execvp(pointers.front(), pointers.data());
  throw SystemError(fmt::format("cannot run {}: {}", arguments.front(), std::strerror(errno)));
}

}  // namespace torchmake
