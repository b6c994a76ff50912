// A dependency file names the headers that a compile read, but an object also depends on the headers that were not
// there. A new file in an earlier folder of the search path replaces a header, and `__has_include` tests for a file
// without reading it. The files that the compiler could have found in these ways are called alternatives here.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The number that a FileIndex gives to a path.
using FileId = std::uint32_t;
using FileIds = std::vector<FileId>;

/// The state of the files that a compile depends on.
struct Fingerprint {
  std::uint64_t contents = 0;
  std::uint64_t alternatives = 0;  ///< Which alternatives exist. It is the same in every checkout.
  std::int64_t last_change = 0;    ///< The latest ctime among the files.
  std::int64_t last_addition = 0;  ///< The latest ctime among the alternatives.
  bool is_complete = true;         ///< False if a file is missing, or embeds another file with `.incbin`.
};

std::optional<std::string> hash_if_readable(const fs::path& file);

/// The present time, as changed_at() counts it.
std::int64_t file_clock();

/// Reads each file and each folder once, however many compiles depend on it.
class FileIndex {
 public:
  /// `root` is the checkout, and may be empty.
  explicit FileIndex(const fs::path& root) : m_root(root.empty() ? "" : (real_path(root) / "").string()) {}

  /// Makes later answers describe the disk as it was at `time` or after.
  void refresh(std::int64_t time);

  FileId id(const std::string& path);
  /// The number of a path as a compiler spelled it, which may be relative to `folder` and may contain "..".
  FileId resolve(const fs::path& folder, const std::string& spelled);
  const std::string& path(FileId file) const { return m_files[file].path; }

  /// `search` is the compiler's search path, in order.
  Fingerprint fingerprint(const FileIds& files, const FileIds& search);

 private:
  struct File {
    std::string path;
    std::int64_t seen_at = -1;  ///< The refresh in which the file was last examined.
    std::optional<std::int64_t> changed;
    bool is_settled = false;  ///< It was read so long after its last change that another change would show.
    std::uint64_t hash = 0;
    bool embeds_files = false;
    Strings names_beside;    ///< Included with quotes, so looked for beside this file first.
    Strings names_anywhere;  ///< Tested for, or named in a way that does not tell where the header is found.
  };
  struct Listing {
    std::optional<std::int64_t> changed;
    bool is_settled = false;
    std::unordered_set<std::string> names;
  };
  struct Alternatives {
    std::uint64_t hash = 0;
    std::int64_t last_addition = 0;
  };
  struct SearchPath {
    Strings spelled;  ///< Each of these folders, and each of the real ones, ends in a slash.
    Strings real;
    std::unordered_map<FileId, Alternatives> known;
  };

  const File& examined(FileId id);
  bool holds(std::string folder, std::string_view name);
  Alternatives alternatives_of(const File& file, const SearchPath& search);
  std::uint64_t portable_hash(std::string_view path) const;

  std::string m_root;
  std::int64_t m_refreshed_at = 0;
  std::deque<File> m_files;
  std::unordered_map<std::string, FileId> m_ids;
  std::unordered_map<std::string, FileId> m_spellings;
  std::unordered_map<std::string, Listing> m_listings;
  std::map<FileIds, SearchPath> m_search_paths;
};

}  // namespace torchmake
