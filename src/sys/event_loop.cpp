#include "sys/event_loop.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

#include <array>
#include <csignal>
#include <exception>
#include <list>
#include <map>
#include <utility>

#include "core/model/error.hpp"

namespace torchmake {

struct EventLoop::State {
  /// A libuv handle and its callbacks. The std::list keeps the address stable until libuv has closed the handle.
  struct Watch {
    uv_any_handle handle{};
    OnText on_text;
    std::function<void(int)> on_event;
  };

  uv_loop_t loop{};
  std::list<Watch> watches;
  std::array<char, 65536> buffer{};
  std::exception_ptr failure;
  std::function<void(const std::exception_ptr&)> on_error;
  std::map<int, struct sigaction> earlier_actions;

  static State& of(const uv_handle_t* handle) { return *static_cast<State*>(handle->loop->data); }

  Watch& add(std::function<void(int)> on_event, OnText on_text = {}) {
    Watch& watch = watches.emplace_back(Watch{.on_text = std::move(on_text), .on_event = std::move(on_event)});
    watch.handle.handle.data = &watch;
    return watch;
  }

  /// Exceptions must not cross libuv's C frames.
  template <class Handle, class Call>
  static void dispatch(Handle* handle, const Call& call) {
    try {
      call(*static_cast<Watch*>(handle->data));
    } catch (...) {
      auto& state = *static_cast<State*>(handle->loop->data);
      if (state.on_error) return state.on_error(std::current_exception());
      state.failure = std::current_exception();
      uv_stop(handle->loop);
    }
  }

  template <class Handle>
  static void signal_event(Handle* handle, int value) {
    dispatch(handle, [value](Watch& watch) { watch.on_event(value); });
  }

  static void close(uv_handle_t* handle) {
    if (uv_is_closing(handle) != 0) return;
    uv_close(handle, [](uv_handle_t* closed) {
      of(closed).watches.remove_if([closed](const Watch& watch) { return &watch == closed->data; });
    });
  }

  static void start_reading(Watch& watch) {
    const auto allocate = [](uv_handle_t* handle, std::size_t, uv_buf_t* target) {
      *target = uv_buf_init(of(handle).buffer.data(), static_cast<unsigned>(of(handle).buffer.size()));
    };
    uv_read_start(&watch.handle.stream, allocate, [](uv_stream_t* stream, ssize_t size, const uv_buf_t* text) {
      dispatch(stream, [&](Watch& reader) {
        if (size >= 0) return reader.on_text({text->base, static_cast<std::size_t>(size)});
        close(&reader.handle.handle);
        reader.on_event(0);
      });
    });
  }

  void start_timer(Watch& watch, std::chrono::milliseconds period) {
    uv_timer_init(&loop, &watch.handle.timer);
    const auto milliseconds = static_cast<std::uint64_t>(period.count());
    uv_timer_start(&watch.handle.timer, [](uv_timer_t* due) { signal_event(due, 0); }, milliseconds, milliseconds);
  }

  void read(int descriptor, OnText on_text, std::function<void(int)> on_end) {
    Watch& watch = add(std::move(on_end), std::move(on_text));
    uv_pipe_init(&loop, &watch.handle.pipe, 0);
    uv_pipe_open(&watch.handle.pipe, descriptor);
    start_reading(watch);
  }

  /// Returns the child's end of a new pipe. libuv's own pipes are sockets, on which scripts cannot open /dev/stderr.
  int make_pipe(OnText on_text, std::function<void(int)> on_end) {
    const auto [reader, writer] = open_pipe();
    read(reader, std::move(on_text), std::move(on_end));
    return writer;
  }
};

namespace {

/// send() may write only part of the text if the process is stopped and continued.
bool send_line(int socket, std::string_view line) {
  const std::string text = std::string(line).append("\n");
  for (std::string_view rest = text; !rest.empty();) {
    const auto sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

int start_process(EventLoop::State& state, uv_process_t& process, EventLoop::Child& child,
                  const std::vector<int>& descriptors) {
  std::vector<uv_stdio_container_t> streams;
  streams.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    streams.push_back({.flags = descriptor < 0 ? UV_IGNORE : UV_INHERIT_FD, .data = {.fd = descriptor}});
  }
  Strings assignments;
  for (const auto& [name, value] : child.command.environment.value_or(Variables{})) {
    assignments.push_back(fmt::format("{}={}", name, value));
  }
  auto arguments = c_strings(child.command.arguments);
  auto environment = c_strings(assignments);
  const uv_process_options_t options{.exit_cb =
                                         [](uv_process_t* ended, std::int64_t status, int signal) {
                                           EventLoop::State::signal_event(
                                               ended, signal != 0 ? 128 + signal : static_cast<int>(status));
                                         },
                                     .file = arguments.front(),
                                     .args = arguments.data(),
                                     .env = child.command.environment ? environment.data() : nullptr,
                                     .cwd = child.command.folder.empty() ? nullptr : child.command.folder.c_str(),
                                     .flags = child.own_session ? static_cast<unsigned>(UV_PROCESS_DETACHED) : 0U,
                                     .stdio_count = static_cast<int>(streams.size()),
                                     .stdio = streams.data()};
  return uv_spawn(&state.loop, &process, &options);
}

}  // namespace

EventLoop::EventLoop() : m_state(std::make_unique<State>()) {
  if (const int error = uv_loop_init(&m_state->loop); error != 0) throw SystemError(uv_strerror(error));
  m_state->loop.data = m_state.get();
}

EventLoop::~EventLoop() {
  // libuv resets each signal to its default action, so block the signals until their earlier actions are restored.
  sigset_t held{};
  sigset_t earlier_mask{};
  sigemptyset(&held);
  for (const auto& [signal, action] : m_state->earlier_actions) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &earlier_mask);
  uv_walk(&m_state->loop, [](uv_handle_t* handle, void*) { State::close(handle); }, nullptr);
  for (const auto& [signal, action] : m_state->earlier_actions) sigaction(signal, &action, nullptr);
  pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr);
  while (uv_run(&m_state->loop, UV_RUN_NOWAIT) != 0) continue;
  uv_loop_close(&m_state->loop);
}

int EventLoop::spawn(Child child) {
  // on_exit is called once the process has ended and all of its pipes are closed.
  auto status = std::make_shared<int>(127);
  auto remaining = std::make_shared<int>(1 + (child.on_out ? 1 : 0) + (child.on_err ? 1 : 0));
  const auto part_ended = [status, remaining, on_exit = child.on_exit](int) {
    if (--*remaining == 0) on_exit(*status);
  };
  const int out = child.on_out ? m_state->make_pipe(child.on_out, part_ended) : STDOUT_FILENO;
  const int shared_err = child.on_out ? out : STDERR_FILENO;
  const int err = child.on_err ? m_state->make_pipe(child.on_err, part_ended) : shared_err;
  std::vector<int> descriptors = {child.on_out ? -1 : STDIN_FILENO, out, err};
  append(descriptors, child.descriptors);

  auto& watch = m_state->add([this, status, remaining, part_ended](int value) {
    part_ended(*status = value);
    if (*remaining == 0) return;
    after(std::chrono::seconds(1), [remaining, part_ended] {
      while (*remaining > 0) part_ended(0);
    });
  });
  const int error = start_process(*m_state, watch.handle.process, child, descriptors);
  if (error != 0) {
    const auto message = fmt::format("cannot run {}: {}\n", child.command.arguments.front(), uv_strerror(error));
    [[maybe_unused]] const auto written = write(err, message.data(), message.size());
  }
  if (child.on_out) ::close(out);
  if (child.on_err) ::close(err);
  if (error != 0) part_ended(0);
  return error == 0 ? watch.handle.process.pid : 0;
}

void EventLoop::every(std::chrono::milliseconds period, std::function<void()> callback) {
  m_state->start_timer(m_state->add([callback = std::move(callback)](int) { callback(); }), period);
}

void EventLoop::after(std::chrono::milliseconds delay, std::function<void()> callback) {
  // Wait in short steps. A single timer could expire while this process is stopped, before pending events are read.
  constexpr int k_turns = 20;
  auto& watch = m_state->add({});
  watch.on_event = [&watch, callback = std::move(callback), turns = 0](int) mutable {
    if (++turns < k_turns) return;
    State::close(&watch.handle.handle);
    callback();
  };
  m_state->start_timer(watch, std::max(delay / k_turns, std::chrono::milliseconds(1)));
}

void EventLoop::on_signal(int signal, std::function<void()> callback) {
  if (!m_state->earlier_actions.contains(signal)) sigaction(signal, nullptr, &m_state->earlier_actions[signal]);
  auto& handle = m_state->add([callback = std::move(callback)](int) { callback(); }).handle.signal;
  uv_signal_init(&m_state->loop, &handle);
  uv_signal_start(&handle, State::signal_event<uv_signal_t>, signal);
}

void EventLoop::on_hangup(int descriptor, std::function<void()> callback) {
  m_state->read(descriptor, [](std::string_view) {}, [callback = std::move(callback)](int) { callback(); });
}

void EventLoop::serve(const fs::path& socket, std::function<void(std::string_view, Respond)> on_request) {
  auto& server = m_state->add({});
  server.on_event = [&state = *m_state, &server, on_request = std::move(on_request)](int) {
    auto& client = state.add([](int) {});
    client.on_text = [&client, on_request, request = std::string()](std::string_view text) mutable {
      request += text;
      if (!request.ends_with('\n')) return;
      uv_os_fd_t descriptor = -1;
      uv_fileno(&client.handle.handle, &descriptor);
      uv_stream_set_blocking(&client.handle.stream, 1);
      // The response uses a duplicate of the descriptor, so a later client cannot reuse its number.
      const std::shared_ptr<int> kept(new int(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), [](const int* copy) {
        ::close(*copy);
        delete copy;
      });
      State::close(&client.handle.handle);
      on_request(request, [kept](const std::string& line) { send_line(*kept, line); });
    };
    uv_pipe_init(&state.loop, &client.handle.pipe, 0);
    if (uv_accept(&server.handle.stream, &client.handle.stream) == 0) State::start_reading(client);
  };
  uv_pipe_init(&m_state->loop, &server.handle.pipe, 0);
  const bool fits = socket.native().size() < sizeof(sockaddr_un::sun_path);
  int error = fits ? uv_pipe_bind(&server.handle.pipe, socket.c_str()) : UV_ENAMETOOLONG;
  if (error == 0) error = uv_listen(&server.handle.stream, SOMAXCONN, State::signal_event<uv_stream_t>);
  if (error != 0) throw SystemError(fmt::format("cannot listen on {}: {}", socket.string(), uv_strerror(error)));
}

void EventLoop::on_error(std::function<void(const std::exception_ptr&)> handler) {
  m_state->on_error = std::move(handler);
}

void EventLoop::run() {
  uv_run(&m_state->loop, UV_RUN_DEFAULT);
  if (m_state->failure) std::rethrow_exception(std::exchange(m_state->failure, nullptr));
}

void EventLoop::stop() { uv_stop(&m_state->loop); }

std::optional<std::string> ask_socket(const fs::path& socket, std::string_view line) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const int descriptor = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string reply;
  if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      send_line(descriptor, line)) {
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; !reply.ends_with('\n') && (size = read(descriptor, buffer.data(), buffer.size())) > 0;) {
      reply.append(buffer.data(), static_cast<std::size_t>(size));
    }
  }
  ::close(descriptor);
  return reply.ends_with('\n') ? std::optional(reply) : std::nullopt;
}

}  // namespace torchmake
