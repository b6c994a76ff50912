// Ninja trusts a file's date, and CMake what it once found. Neither notices an object that a crash or a full disk cut
// short, or a library that was removed since.
#pragma once

#include "core/model/facts.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// `tree.damaged_object` and `tree.lost_library`: the first of each in the tree's build folder, if there is one.
Facts probe_leftovers(const fs::path& root);

}  // namespace torchmake
