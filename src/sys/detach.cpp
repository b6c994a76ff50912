#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "core/model/text.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

/// Whoever reads from an inherited pipe would otherwise wait for this process too.
void let_go_of_descriptors(int kept) {
  const int nothing = open("/dev/null", O_RDWR);
  for (const auto& entry : glob("/proc/self/fd", "*")) {
    const int descriptor = static_cast<int>(parse_integer(entry.filename().string()).value_or(kept));
    // Those that close on exec are this program's own.
    if (descriptor != kept && fcntl(descriptor, F_GETFD) == 0) dup2(nothing, descriptor);
  }
}

}  // namespace

std::optional<std::string> start_detached(const std::function<void(const SayReady&)>& work) {
  const Pipe ends = open_pipe();
  const pid_t middle = fork();
  if (middle == 0) {
    if (setsid() < 0 || fork() != 0) _exit(0);
    let_go_of_descriptors(ends.writer);
    try {
      work([&](const std::string& text) {
        [[maybe_unused]] const auto written = write(ends.writer, text.data(), text.size());
      });
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  close(ends.writer);
  std::array<char, PIPE_BUF> text{};
  const auto size = read(ends.reader, text.data(), text.size());
  close(ends.reader);
  if (middle > 0) waitpid(middle, nullptr, 0);
  return size > 0 ? std::optional(std::string(text.data(), static_cast<std::size_t>(size))) : std::nullopt;
}

}  // namespace torchmake
