#include "sys/lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "core/model/error.hpp"
#include "sys/process_table.hpp"

namespace torchmake {
namespace {

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

bool owner_is_dead(const fs::path& lock) {
  const Strings owner = split(read_file(lock).value_or(""), " \n");
  return owner.size() == 2 && owner[1] == host_name() &&
         !process_state(static_cast<int>(parse_integer(owner[0]).value_or(0)));
}

}  // namespace

FileLock::FileLock(const fs::path& path) : m_path(path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  m_descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (m_descriptor < 0) {
    throw SystemError(
        fmt::format("cannot write {}: {}", path.string(), error ? error.message() : std::strerror(errno)));
  }
}

FileLock::~FileLock() { close(m_descriptor); }

bool FileLock::acquire() {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  // Any other error means a file system without locks, as on some clusters: better to build than to refuse.
  while (flock(m_descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    // The short wait covers an owner that was killed a moment ago.
    if (std::chrono::steady_clock::now() - start > (owner_is_dead(m_path) ? 300'000ms : 300ms)) return false;
    std::this_thread::sleep_for(50ms);
  }
  const std::string owner = fmt::format("{} {}\n", getpid(), host_name());
  if (ftruncate(m_descriptor, 0) == 0) {
    // The owner's name is only a hint, so a failed write is ignored: `clean` has to work on a full disk.
    [[maybe_unused]] const auto written = pwrite(m_descriptor, owner.data(), owner.size(), 0);
  }
  return true;
}

}  // namespace torchmake
