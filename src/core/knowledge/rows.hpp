// The general reader of data files: lists of `[[name]]` entries whose values are text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/knowledge/embedded.hpp"
#include "core/model/finding.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// Booleans and whole numbers are read as their text. The keys of an inner table are joined to its name by a dot.
struct Row {
  std::map<std::string, Strings, std::less<>> values;

  bool has(std::string_view key) const { return values.contains(key); }
  /// Empty when the key is absent.
  const std::string& text(std::string_view key) const;
  /// A single string is read as a list with one item. Empty when the key is absent.
  const Strings& list(std::string_view key) const;
  /// The inner table `key = { A = "1" }`.
  Variables table(std::string_view key) const;
};

using Rows = std::vector<Row>;

/// The file's `[[name]]` entries, in order. Throws InputError, naming the line, for a value of another kind.
Rows read_rows(const TextFile& file, std::string_view name = "row");

/// The same for an embedded file: "data/tables/cuda.toml".
Rows embedded_rows(std::string_view path, std::string_view name = "row");

/// The whole file as one row, without its `[[name]]` entries.
Row read_row(const TextFile& file);

}  // namespace torchmake
