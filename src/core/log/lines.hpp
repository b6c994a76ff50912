// A log seldom arrives as its tools wrote it. Terminals add colours and redraws, pip, Docker and CI systems add
// prefixes, forums add curly quotes, and PowerShell saves UTF-16. LineReader undoes all that, in bounded memory.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace torchmake {

struct Line {
  std::string_view text;   ///< Valid UTF-8 with plain quotes, without colours, prefixes or surrounding space.
  std::size_t number = 0;  ///< Counts line feeds, from 1. Redraws of a line share its number.
  std::size_t indent = 0;  ///< The number of spaces between the prefixes and the text.
  bool is_cut = false;     ///< The line was too long, so its middle is left out.
  std::string_view whole;  ///< The line with its prefixes and indent, for files that are not logs.
};

/// A longer line keeps this many bytes from each of its ends.
inline constexpr std::size_t k_line_end_bytes = std::size_t{16} * 1024;

/// Turns one file's bytes, in chunks of any size, into clean lines. Empty lines are passed on too.
class LineReader {
 public:
  using Sink = std::function<void(const Line&)>;

  explicit LineReader(Sink sink) : m_sink(std::move(sink)) {}

  void feed(std::string_view bytes);
  /// Passes on a last line that has no line feed.
  void finish();

 private:
  enum class Encoding { undecided, utf8, utf16_little, utf16_big };

  void decode(bool at_end);
  void split_lines(std::string_view text);
  void keep(std::string_view part);
  void end_line(std::string_view last_part, char terminator);

  Sink m_sink;
  Encoding m_encoding = Encoding::undecided;
  std::string m_undecoded;
  std::string m_partial;  ///< The start of a line that a later chunk ends.
  std::string m_scratch;
  std::size_t m_number = 1;
  bool m_needs_cleaning = false;
  bool m_redrawn = false;
};

/// Why a file that starts with these bytes cannot be a log ("is empty"), or nothing if it can.
std::optional<std::string> why_not_text(std::string_view start);

/// The offset of the first byte from `at` that clean_characters() may change, or the size.
std::size_t skip_plain_bytes(std::string_view text, std::size_t at);

/// Writes `text` to `out` as valid UTF-8, without escapes or control characters, and with ASCII quotes and dashes.
void clean_characters(std::string_view text, std::string& out);

/// Removes timestamps, quote marks and the other prefixes in data/logs/frames.toml. The line's number is not set.
Line without_frames(std::string_view text);

/// Whether the line starts with Ninja's "[12/345]" or a CMake Makefile's "[ 12%]".
bool is_progress(std::string_view text);

}  // namespace torchmake
