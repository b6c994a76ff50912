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

/// Replaces the file in one step, so that a kill or a full disk leaves the old one. Makes its folder.
/// An unchanged file keeps its time stamp. Throws SystemError.
void write_file(const fs::path& path, std::string_view text, bool executable = false);

// Unlike their namesakes in std::filesystem, these treat what cannot be seen as absent.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_executable(const fs::path& path);
bool is_writable(const fs::path& path);

/// When a file, or a link itself, was last written, in nanoseconds since 1970.
std::optional<std::int64_t> changed_at(const fs::path& path);
/// Likewise, but moving it here counts too.
std::optional<std::int64_t> placed_at(const fs::path& path);

/// When what a path leads to last changed in any way. Unlike the time of writing, this cannot be set back.
std::optional<std::int64_t> content_changed_at(const fs::path& path);

/// The path with links resolved, as far as it exists.
fs::path real_path(const fs::path& path);

/// The existing paths that match a shell pattern below `folder`, sorted. `folder` itself is taken literally.
std::vector<fs::path> glob(const fs::path& folder, std::string_view pattern);

/// TMPDIR, or the system's folder where that one is absent, read-only, or has a name that is too long or needs quoting,
/// which nvcc cannot do. Throws SystemError.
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
