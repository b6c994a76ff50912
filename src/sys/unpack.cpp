// An archive can reach out of its folder by "..", by an absolute name, or by a link that a later entry is written
// through. libarchive refuses the first and the last, for the targets of hard links too. Absolute names are taken as
// relative, as tar takes them.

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

// Past PATH_MAX libarchive changes the working folder, and removing a tree takes a descriptor for each level.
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
      if (!m_input.is_archive()) refuse("it is no tar or zip archive");
      place(entry);
      check(archive_write_header(m_disk.get(), entry));
      for (auto chunk = m_input.next_chunk(); !chunk.empty(); chunk = m_input.next_chunk()) {
        check(archive_write_data(m_disk.get(), chunk.data(), chunk.size()));
      }
      check(archive_write_finish_entry(m_disk.get()));
    }
    // Where a link leads depends on the other links, so it is known only now.
    for (const auto& link : m_links) refuse_leading_out(link);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError(fmt::format("cannot unpack {}: {}", m_input.name(), why));
  }

  /// libarchive only warns of a file that it leaves out.
  void check(la_ssize_t result) const {
    if (result >= ARCHIVE_OK) return;
    const int error = archive_errno(m_disk.get());
    if (error == ENOSPC || error == EDQUOT || error == EROFS) {
      throw SystemError(fmt::format("cannot unpack {}: {}", m_input.name(), std::strerror(error)));
    }
    const char* reason = archive_error_string(m_disk.get());
    refuse(reason != nullptr ? reason : "it is damaged");
  }

  fs::path inside(const char* name) const {
    if (name == nullptr) refuse("a name in it cannot be read");
    const fs::path path = fs::path(name).relative_path();
    if (path.native().size() > k_longest_entry_name || std::distance(path.begin(), path.end()) > k_deepest_entry) {
      refuse(fmt::format("a name in it is past torchmake's limit of {} bytes and {} levels", k_longest_entry_name,
                         k_deepest_entry));
    }
    return m_folder / path;
  }

  void place(archive_entry* entry) {
    const fs::path path = inside(archive_entry_pathname(entry));
    const auto type = archive_entry_filetype(entry);
    const char* original = archive_entry_hardlink(entry);
    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK && original == nullptr) {
      refuse(fmt::format("{} is a device or a pipe", archive_entry_pathname(entry)));
    }
    if (type == AE_IFLNK || original != nullptr) m_links.push_back(path);  // A hard link may be to a symbolic one.
    if (original != nullptr) archive_entry_copy_hardlink(entry, inside(original).c_str());
    archive_entry_copy_pathname(entry, path.c_str());
    // What its owner may not enter or change could be neither built nor removed.
    archive_entry_set_perm(entry, archive_entry_perm(entry) | S_IRUSR | S_IWUSR | (type == AE_IFDIR ? S_IXUSR : 0));
  }

  /// A build would write through it.
  void refuse_leading_out(const fs::path& link) const {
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
