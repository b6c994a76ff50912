#pragma once

#include "sys/files.hpp"

namespace torchmake {

/// Whether the file, or the link that leads to it, is owned by someone other than this user and root. Under sudo, the
/// user who called sudo counts as this user, as in git.
bool belongs_to_another_user(const fs::path& path);

/// Who owns a file, and who may use it.
struct Ownership {
  unsigned user = 0;
  unsigned group = 0;
  fs::perms permissions = fs::perms::none;
};

/// Throws SystemError.
Ownership ownership_of(const fs::path& file);

/// Gives a file these permissions, and this owner and group as far as this process may.
void set_ownership(const fs::path& file, const Ownership& ownership);

}  // namespace torchmake
