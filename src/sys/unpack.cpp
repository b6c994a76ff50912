// An archive can escape its folder through "..", through an absolute name, or through a link that a later entry is
// written into. libarchive refuses ".." and such links, also in the targets of hard links. Absolute names are treated
// as relative, as in tar.

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/model/error.hpp"
#include "sys/input.hpp"

namespace torchmake {
namespace {

// Beyond PATH_MAX libarchive changes the working folder, and removing a tree needs a descriptor for each level.
constexpr std::size_t k_longest_entry_name = 2048;
constexpr std::ptrdiff_t k_deepest_entry = 100;

class Unpacker {
 public:
  Unpacker(const fs::path& file, const fs::path& folder) : m_input(fs::absolute(file)), m_folder(real_path(folder)) {
    archive_write_disk_set_options(
        m_disk.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
  }

  void unpack() {
    while (archive_entry* entry = m_input.next_entry()) {
      if (!m_input.is_archive()) refuse("it is not a tar or zip archive");
      prepare_entry(entry);
      check(archive_write_header(m_disk.get(), entry));
      for (auto chunk = m_input.next_chunk(); !chunk.empty(); chunk = m_input.next_chunk()) {
        check(archive_write_data(m_disk.get(), chunk.data(), chunk.size()));
      }
      check(archive_write_finish_entry(m_disk.get()));
    }
    // A link's final target depends on the other links, so links are checked last.
    for (const auto& link : m_links) refuse_escaping_link(link);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(fmt::format("cannot unpack {}: {}", m_input.name(), why));
  }

  /// Treats warnings as errors too, because libarchive only warns when it skips a file.
  void check(la_ssize_t result) const {
    if (result >= ARCHIVE_OK) return;
    const int error = archive_errno(m_disk.get());
    if (error == ENOSPC || error == EDQUOT || error == EROFS) {
      throw SystemError(fmt::format("cannot unpack {}: {}", m_input.name(), std::strerror(error)));
    }
    const char* reason = archive_error_string(m_disk.get());
    refuse(reason != nullptr ? reason : "it is damaged");
  }

  fs::path destination(const char* name) const {
    if (name == nullptr) refuse("a name in it cannot be read");
    const fs::path path = fs::path(name).relative_path();
    if (path.native().size() > k_longest_entry_name || std::distance(path.begin(), path.end()) > k_deepest_entry) {
      refuse(fmt::format("a name in it is past torchmake's limit of {} bytes and {} levels", k_longest_entry_name,
                         k_deepest_entry));
    }
    return m_folder / path;
  }

  void prepare_entry(archive_entry* entry) {
    const fs::path path = destination(archive_entry_pathname(entry));
    const auto type = archive_entry_filetype(entry);
    const char* original = archive_entry_hardlink(entry);
    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK && original == nullptr) {
      refuse(fmt::format("{} is a device or a pipe", archive_entry_pathname(entry)));
    }
    if (type == AE_IFLNK || original != nullptr) m_links.push_back(path);  // A hard link may point to a symlink.
    if (original != nullptr) archive_entry_copy_hardlink(entry, destination(original).c_str());
    archive_entry_copy_pathname(entry, path.c_str());
    // The owner needs access to every entry, or the tree could be neither built nor removed.
    archive_entry_set_perm(entry, archive_entry_perm(entry) | S_IRUSR | S_IWUSR | (type == AE_IFDIR ? S_IXUSR : 0));
  }

  /// Refuses a link that points outside the folder, because a build could write through it.
  void refuse_escaping_link(const fs::path& link) const {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(link, is_no_link);
    const fs::path end = real_path(link.parent_path() / target).lexically_normal();
    if (is_no_link || std::ranges::mismatch(m_folder, end).in1 == m_folder.end()) return;
    refuse(fmt::format("{} is a link to {}, outside it", link.lexically_relative(m_folder).string(), target.string()));
  }

  Input m_input;
  fs::path m_folder;
  std::unique_ptr<archive, int (*)(archive*)> m_disk{archive_write_disk_new(), archive_write_free};
  std::vector<fs::path> m_links;
};

}  // namespace

void unpack_archive(const fs::path& file, const fs::path& folder) { Unpacker(file, folder).unpack(); }

}  // namespace torchmake
