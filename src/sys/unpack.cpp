#include "sys/unpack.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "model/error.hpp"

namespace torchmake {

void unpack_archive(const fs::path& file, const fs::path& folder) {
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_disk_new(), archive_write_free);
  archive* reader = owner.get();
  for (const auto support :
       {archive_read_support_format_tar, archive_read_support_format_zip, archive_read_support_filter_gzip,
        archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd}) {
    support(reader);
  }
  archive_write_disk_set_options(
      writer.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
  const auto checked = [&](int result, int worst = ARCHIVE_WARN) {
    if (result >= worst) return result;
    const int error = archive_errno(reader);
    const bool disk_refused = error == ENOSPC || error == EDQUOT || error == EROFS;
    const char* reason = disk_refused ? std::strerror(error) : archive_error_string(reader);
    const auto message =
        fmt::format("cannot unpack {}: {}", file.string(), reason != nullptr ? reason : "it is damaged");
    if (disk_refused) throw SystemError(message);
    throw InputError(message);
  };
  const auto inside = [base = real_path(folder)](const char* name) { return base / fs::path(name).relative_path(); };

  checked(archive_read_open_filename(reader, file.c_str(), 1 << 16));
  for (archive_entry* entry = nullptr; checked(archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) throw InputError(fmt::format("cannot unpack {}: a name in it cannot be read", file.string()));
    archive_entry_copy_pathname(entry, inside(name).c_str());
    if (const char* target = archive_entry_hardlink(entry)) archive_entry_copy_hardlink(entry, inside(target).c_str());
    checked(archive_read_extract2(reader, entry, writer.get()), ARCHIVE_OK);  // It only warns of a file left out.
  }
}

std::string content_hash(const fs::path& file) {
  std::ifstream input(file, std::ios::binary);
  if (!input) throw InputError(fmt::format("cannot read {}", file.string()));
  XXH64_hash_t hash = 0;
  std::string block(1 << 20, '\0');
  while (input.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash = XXH64(block.data(), static_cast<std::size_t>(input.gcount()), hash);
  }
  return fmt::format("{:016x}", hash);
}

std::string text_hash(std::string_view text) { return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0)); }

}  // namespace torchmake
