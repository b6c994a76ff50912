#pragma once

#include "engine/inputs/file_index.hpp"

namespace torchmake {

/// What one object was made from.
struct ObjectRecord {
  std::int64_t written_at = 0;  ///< The object's mtime. With `hash`, it tells whether the object is still this one.
  std::string hash;             ///< Empty for the result of a link, which is large, and which a later step may strip.
  std::string digest;           ///< Of the lists below, and of the variables. Empty if the inputs are not all known.
  FileIds programs;             ///< A name without a slash is looked for on PATH.
  FileIds search;
  FileIds files;

  bool is_link() const { return written_at != 0 && hash.empty(); }
};

/// The records of the objects that one build folder holds. Each record is appended to a file as soon as its compile
/// ends, so a kill loses none.
class Ledger {
 public:
  /// A file that is missing, damaged or in another format has no records.
  Ledger(fs::path file, FileIndex& index);

  const std::map<FileId, ObjectRecord>& records() const { return m_records; }

  /// A record that cannot be written is lost, which at worst makes a later build compile the object again.
  void add(FileId object, ObjectRecord record);

 private:
  std::string lines_for(FileId object, const ObjectRecord& record);
  void rewrite();

  fs::path m_file;
  FileIndex& m_index;
  std::map<FileId, ObjectRecord> m_records;
  std::unordered_map<FileId, std::size_t> m_numbers;  ///< The file numbers its paths in the order of their lines.
  bool m_can_append = false;
};

}  // namespace torchmake
