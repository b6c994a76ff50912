#pragma once

#include "sys/files.hpp"

namespace torchmake {

/// Whether any process has the file open, in any container. Unknown for another user's file, and on a file system that
/// other machines may use.
std::optional<bool> is_open_anywhere(const fs::path& file);

}  // namespace torchmake
