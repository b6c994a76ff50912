// Which files of a tree are a build's? Upstream's `setup.py clean` asks .gitignore, and so deletes users' logs, weights
// and environments. Here a file goes only if a build tool has recorded that it made the file, the file has not changed
// since, and no repository tracks it. A file's name, its place and the time when it appeared are not enough.
#pragma once

#include "core/model/text.hpp"
#include "sys/files.hpp"
#include "sys/lock.hpp"
#include "workflow/project/project.hpp"

namespace torchmake {

/// Keeps other builds out of a tree. The lock is taken only when it is first needed, so that a build which is refused
/// leaves nothing in a new tree.
class TreeLock {
 public:
  explicit TreeLock(Workspace tree) : m_tree(std::move(tree)) {}

  /// Returns the lock's descriptor. Throws Stop if another build of the tree is running.
  int take();

 private:
  Workspace m_tree;
  std::optional<FileLock> m_lock;
};

/// Lives as long as one pass of a build. Its destructor saves which files the log says were written, because the next
/// pass overwrites the log. After a kill, the next build's tracker does that.
class OutputTracker {
 public:
  explicit OutputTracker(Workspace tree);
  ~OutputTracker();
  OutputTracker(const OutputTracker&) = delete;
  OutputTracker& operator=(const OutputTracker&) = delete;

 private:
  Workspace m_tree;
};

/// Paths from the tree's top.
struct Cleaning {
  Strings removed;
  Strings kept;  ///< The other files in build/.
};

Cleaning clean_tree(const Workspace& tree, bool dry_run);

/// Removes the tree's object files alone.
void remove_objects(const Workspace& tree);

/// Removes the build's own objects and libraries whose path ends in `clue`, and its objects that hold `clue` as a
/// symbol. Returns their paths.
Strings remove_objects_of(const Workspace& tree, const std::string& clue);

/// Like clean_tree(), for a tree whose lock is held. The record is kept.
void remove_outputs(const Workspace& tree);

}  // namespace torchmake
