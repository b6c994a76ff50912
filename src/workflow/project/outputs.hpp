// Which files of a tree are a build's? Upstream's `setup.py clean` asks .gitignore, and so deletes users' logs, weights
// and environments. Here a file goes only if a build is known or recorded to have made it, it has not changed since,
// and git does not track it.
#pragma once

#include "core/model/text.hpp"
#include "sys/files.hpp"
#include "sys/lock.hpp"

namespace torchmake {

/// Throws Stop if another build of the tree is running.
void lock_tree(FileLock& lock, const fs::path& root);

/// Notes what is in the tree, and records what has been added when it is destroyed. After a kill, the next one does.
class OutputTracker {
 public:
  explicit OutputTracker(fs::path root);
  ~OutputTracker();
  OutputTracker(const OutputTracker&) = delete;
  OutputTracker& operator=(const OutputTracker&) = delete;

 private:
  fs::path m_root;
};

/// Paths from the tree's top.
struct Cleaning {
  Strings removed;
  Strings kept;  ///< In build/ but not known to be a build's, or changed since a build made them.
};

Cleaning clean_tree(const fs::path& root, bool dry_run);

/// Removes the tree's object files alone.
void remove_objects(const fs::path& root);

/// Removes the build's own objects and libraries whose path ends in `clue`, and its objects that hold `clue` as a
/// symbol. Returns their paths.
Strings remove_objects_of(const fs::path& root, const std::string& clue);

/// Cleans a tree whose lock is held, and keeps its record.
void remove_outputs(const fs::path& root);

}  // namespace torchmake
