#pragma once

#include <string>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct Clone {
  fs::path folder;
  std::string commit;
};

/// Clones a branch, tag or commit and its submodules into a folder of `parent` that is named after the URL and the
/// commit. So a checkout is never updated in place, and edits are never lost. An empty `ref` is the default branch.
/// Throws SystemError.
Clone clone_repository(const std::string& url, const std::string& ref, const fs::path& parent);

/// Copies a clone to `folder`, where the user will edit it. An earlier copy of the same commit is kept with its edits.
/// Throws SystemError if something else is there.
void copy_for_editing(const Clone& clone, const fs::path& folder);

/// "ops" for "https://example.org/a/ops.git".
std::string repository_name(const std::string& url);

/// Throws SystemError.
Strings remote_tags(const std::string& url);

}  // namespace torchmake
