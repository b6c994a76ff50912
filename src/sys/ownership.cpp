#include "sys/ownership.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/model/error.hpp"
#include "core/model/text.hpp"
#include "sys/environment.hpp"

namespace torchmake {

bool belongs_to_another_user(const fs::path& path) {
  const auto caller = parse_integer(variable(current_environment(), "SUDO_UID").value_or(""));
  const auto is_trusted = [&](uid_t owner) {
    return owner == 0 || owner == geteuid() || (geteuid() == 0 && caller == static_cast<long long>(owner));
  };
  struct stat link{};
  struct stat file{};
  return lstat(path.c_str(), &link) != 0 || stat(path.c_str(), &file) != 0 || !is_trusted(link.st_uid) ||
         !is_trusted(file.st_uid);
}

Ownership ownership_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0)
    throw SystemError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  return {status.st_uid, status.st_gid, static_cast<fs::perms>(status.st_mode) & fs::perms::mask};
}

void set_ownership(const fs::path& file, const Ownership& ownership) {
  // Only root may give a file away, but any member of a group may give a file to that group.
  for (const uid_t user : {ownership.user, static_cast<uid_t>(-1)}) {
    if (lchown(file.c_str(), user, ownership.group) == 0) break;
  }
  fs::permissions(file, ownership.permissions);
}

}  // namespace torchmake
