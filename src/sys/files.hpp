#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

namespace fs = std::filesystem;

/// The whole file, or nothing if it cannot be read. Works on /proc and /sys.
std::optional<std::string> read_file(const fs::path& path);

/// Replaces the file atomically, so that a kill or a full disk leaves the old contents. Creates missing folders. An
/// unchanged file keeps its time stamp. Throws SystemError.
void write_file(const fs::path& path, std::string_view text, bool executable = false);

// Unlike the functions in std::filesystem, these return false for an inaccessible path instead of throwing.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_executable(const fs::path& path);
bool is_writable(const fs::path& path);
/// Whether a folder is writable or, if it does not exist yet, can be created.
bool can_be_written(fs::path folder);

/// The modification time (mtime) of a file or of a link itself, in nanoseconds since 1970.
std::optional<std::int64_t> changed_at(const fs::path& path);
/// The status change time (ctime) of a file or of a link itself. Moving the file updates it too.
std::optional<std::int64_t> placed_at(const fs::path& path);

/// Like placed_at(), but follows links. Unlike the modification time, this time cannot be set back.
std::optional<std::int64_t> content_changed_at(const fs::path& path);

/// The path with links resolved, as far as it exists.
fs::path real_path(const fs::path& path);

/// Whether `path` is inside any of the folders. Only the names are compared: links are not resolved.
bool is_below(const fs::path& path, const std::vector<fs::path>& folders);

/// The existing paths that match a shell pattern below `folder`, sorted. `folder` itself is taken literally.
std::vector<fs::path> glob(const fs::path& folder, std::string_view pattern);

/// Returns TMPDIR. Falls back to /tmp or /var/tmp if TMPDIR is missing, read-only, longer than `longest`, or needs
/// shell quoting, which nvcc cannot handle. Throws SystemError.
fs::path temporary_parent(std::size_t longest = std::string::npos);

/// A private folder that is removed with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = temporary_parent());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const fs::path& path() const { return m_path; }

 private:
  fs::path m_path;
};

/// Throws InputError if the file cannot be read.
std::string content_hash(const fs::path& file);
std::string text_hash(std::string_view text);

}  // namespace torchmake
