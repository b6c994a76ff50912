// `git submodule update` leaves a submodule's local commits on no branch, and overwrites ignored files. So torchmake
// checks out each submodule itself: it first gives the current commit a branch, and tells git to overwrite no file.
#pragma once

#include <functional>
#include <string>

#include "sys/files.hpp"

namespace torchmake {

enum class SubmoduleScope { missing, missing_and_moved };

/// Fetches the missing submodules. With `missing_and_moved`, also checks out the recorded commit in the others. Calls
/// `report` for each change. Returns false if git failed, in which case git has printed the reason on stderr.
bool sync_submodules(const fs::path& root, SubmoduleScope scope, const std::function<void(const std::string&)>& report);

}  // namespace torchmake
