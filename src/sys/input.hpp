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

/// Reads a file, or standard input for "-", in chunks. It decompresses gzip, zstd, xz and bzip2, and yields each file
/// of a zip or tar archive. Every call throws InputError if the input is unreadable or exceeds the limits in
/// docs/reference.md.
class Input {
 public:
  explicit Input(const std::string& path);

  /// Moves to the next file and gives its name, or nothing after the last.
  std::optional<std::string> next_file();

  /// Moves to the next entry of any kind. The result is valid until the next move, and null after the last entry.
  archive_entry* next_entry();
  /// Valid after the first move. An input that is not an archive has a single entry.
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

/// Unpacks a tar (plain, gzip, bzip2, xz or zstd) or a zip into an existing folder, and never writes outside it. Throws
/// InputError if the archive is damaged or exceeds the limits, and SystemError if the disk is full or read-only.
void unpack_archive(const fs::path& file, const fs::path& folder);

}  // namespace torchmake
