#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/files.hpp"

struct archive;
struct archive_entry;

namespace torchmake {

/// A file, or standard input for "-", read in chunks. Compression (gzip, zstd, xz, bzip2) is undone, and a zip or tar
/// archive gives each of its files. Every call throws InputError for what cannot be read, or is past
/// the limits in docs/limits.md.
class Input {
 public:
  explicit Input(const std::string& path);

  /// Moves to the next file and gives its name, or nothing after the last.
  std::optional<std::string> next_file();

  /// Moves to the next entry of any kind, which lasts until the next move; null after the last.
  archive_entry* next_entry();
  /// Known once an entry is reached. What is no archive has one entry: itself.
  bool is_archive() const;

  /// The file's next bytes, valid until the next call; empty at its end. Only the last chunk is short.
  std::string_view next_chunk();

  /// The path, or "stdin".
  const std::string& name() const { return m_name; }

 private:
  [[noreturn]] void fail() const;
  void limit_growth(std::int64_t announced = 0) const;

  std::string m_name;
  std::unique_ptr<archive, int (*)(archive*)> m_archive;
  std::vector<char> m_chunk;
  std::int64_t m_file_size = 0;  ///< 0 for a pipe.
  std::int64_t m_unpacked = 0;
  std::size_t m_entries = 0;
};

/// Unpacks a tar (plain, gzip, bzip2, xz or zstd) or a zip into an existing folder, and never outside it.
/// Throws InputError for an archive that is damaged or past docs/limits.md, and SystemError if the folder cannot take
/// it.
void unpack_archive(const fs::path& file, const fs::path& folder);

}  // namespace torchmake
