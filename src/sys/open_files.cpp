#include "sys/open_files.hpp"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "core/model/lists.hpp"

namespace torchmake {

std::optional<bool> is_open_anywhere(const fs::path& file) {
  // The types that statfs(2) gives for ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
  constexpr std::array<std::uint32_t, 7> k_local = {0xEF53,     0x58465342, 0x9123683E, 0x2FC12FC1,
                                                    0xF2F52010, 0x01021994, 0x794C7630};
  struct statfs system{};
  if (statfs(file.c_str(), &system) != 0 || !contains(k_local, static_cast<std::uint32_t>(system.f_type)))
    return std::nullopt;
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  if (descriptor < 0) return std::nullopt;
  // The kernel grants a write lease only on a file that nobody else has open. If someone opens the file meanwhile, the
  // kernel sends a signal, so one is chosen that is ignored.
  fcntl(descriptor, F_SETSIG, SIGURG);
  const int error = fcntl(descriptor, F_SETLEASE, F_WRLCK) == 0 ? 0 : errno;
  close(descriptor);
  return error == 0 || error == EAGAIN ? std::optional(error == EAGAIN) : std::nullopt;
}

}  // namespace torchmake
