#pragma once

#include <string>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct Clone {
  fs::path folder;
  std::string commit;
};

/// Clones a branch, tag or commit and its submodules into a folder of `parent` that is named after the commit. So a
/// checkout is never updated in place, and edits are never lost. An empty `ref` is the default branch. Throws
/// SystemError.
Clone clone_repository(const std::string& url, const std::string& ref, const fs::path& parent);

/// Throws SystemError.
Strings remote_tags(const std::string& url);

}  // namespace torchmake
