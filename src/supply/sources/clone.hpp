#pragma once

#include <string>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct Clone {
  fs::path folder;
  std::string commit;
};

/// A branch, tag or commit with its submodules, in a folder of `parent` that is named by the commit. So a checkout is
/// never updated in place, and edits in it are never lost. An empty `ref` is the default branch. Throws SystemError.
Clone clone_repository(const std::string& url, const std::string& ref, const fs::path& parent);

/// Throws SystemError.
Strings remote_tags(const std::string& url);

}  // namespace torchmake
