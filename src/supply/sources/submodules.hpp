// `git submodule update` leaves commits that were made in a submodule on no branch, and overwrites ignored files. So
// each submodule is moved by hand: its commit is given a branch first, and git refuses rather than overwrite a file.
#pragma once

#include <functional>
#include <string>

#include "sys/files.hpp"

namespace torchmake {

enum class SubmoduleScope { missing, missing_and_moved };

/// Fetches the missing submodules, and brings the others to the recorded commits if told to. `report` hears of each
/// change. False if git refused, having said why on stderr.
bool sync_submodules(const fs::path& root, SubmoduleScope scope, const std::function<void(const std::string&)>& report);

}  // namespace torchmake
