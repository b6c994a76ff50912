#pragma once

#include "sys/files.hpp"

namespace torchmake {

/// Whether the file, or the link that leads to it, is owned by someone other than this user and root. Under sudo, the
/// user who called sudo counts as this user, as in git.
bool belongs_to_another_user(const fs::path& path);

}  // namespace torchmake
