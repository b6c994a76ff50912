#pragma once

#include "sys/files.hpp"

namespace torchmake {

/// An exclusive lock that the system releases when the last process holding its descriptor ends.
class FileLock {
 public:
  /// Throws SystemError if the file cannot be made.
  explicit FileLock(const fs::path& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  /// Returns false if another process holds the lock. If the owner is dead, waits for its guardian to clean up.
  bool acquire();
  int descriptor() const { return m_descriptor; }

 private:
  fs::path m_path;
  int m_descriptor = -1;
};

}  // namespace torchmake
