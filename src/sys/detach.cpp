#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "core/model/text.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

/// Points inherited descriptors at /dev/null, so that the reader of a pipe does not wait for this process to end.
void release_inherited_descriptors(int kept) {
  const int null_device = open("/dev/null", O_RDWR);
  for (const auto& entry : glob("/proc/self/fd", "*")) {
    const int descriptor = static_cast<int>(parse_integer(entry.filename().string()).value_or(kept));
    // Descriptors that close on exec were opened by torchmake itself, and stay open.
    if (descriptor != kept && fcntl(descriptor, F_GETFD) == 0) dup2(null_device, descriptor);
  }
}

}  // namespace

std::optional<std::string> start_detached(const std::function<void(const SayReady&)>& work) {
  const Pipe ends = open_pipe();
  const pid_t middle = fork();
  if (middle == 0) {
    if (setsid() < 0 || fork() != 0) _exit(0);
    release_inherited_descriptors(ends.writer);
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
