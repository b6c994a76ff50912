#include "sys/ownership.hpp"

#include <sys/stat.h>
#include <unistd.h>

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

}  // namespace torchmake
