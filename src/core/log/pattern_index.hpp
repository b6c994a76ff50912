// Hundreds of patterns must be tried on every line of a log that may be a gigabyte long, by a program that must
// also answer a short one at once. So each pattern is filed under a literal that its matches must hold, one pass over
// a line finds the few literals in it, and a pattern is compiled only when its literal first turns up.
// Which literals are rare depends on the log, so the index counts what it sees and files its patterns again.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

/// An RE2 pattern that is compiled on first use, once for all its copies and threads.
class Pattern {
 public:
  explicit Pattern(std::string text = {});
  /// One that is searched in each line of a longer text.
  static Pattern for_lines(std::string_view text);

  const std::string& text() const;
  bool is_in(std::string_view text) const;
  /// The first match and then its captures, as views of `text`; empty if there is none.
  std::vector<std::string_view> find_in(std::string_view text) const;

 private:
  struct Shared;

  std::shared_ptr<Shared> m_shared;
};

class PatternIndex {
 public:
  PatternIndex();

  /// Patterns are numbered from 0, in the order added. One without a literal is a candidate for every line.
  std::size_t add(std::string pattern);
  const Pattern& operator[](std::size_t number) const { return m_patterns[number]; }

  /// Sets `numbers` to the patterns that may match the line, in ascending order.
  void candidates(std::string_view line, std::vector<std::size_t>& numbers);

 private:
  struct Literal {
    std::string text;
    bool ignores_case;
    std::size_t offset;  ///< Of its anchor: the four bytes that it is filed under.
    std::uint32_t anchor;
    std::size_t pattern;
  };

  void file(std::size_t number);
  void look_closer(std::string_view line, std::size_t at, std::vector<std::size_t>& numbers);
  void learn(std::string_view line);
  /// How often the literal's rarest four bytes were seen, and their offset.
  std::pair<std::size_t, std::size_t> rarest_anchor(std::string_view literal) const;

  std::vector<Pattern> m_patterns;
  std::vector<std::size_t> m_unfiled;
  std::vector<std::uint64_t> m_anchor_bits;      ///< By an anchor's hash.
  std::vector<std::vector<Literal>> m_literals;  ///< One list for each word of those bits.
  std::vector<std::uint32_t> m_counts;           ///< Of every four bytes in some of the lines that took work.
  std::size_t m_busy_lines = 0;
  std::size_t m_work = 0;
  std::size_t m_work_to_refile;
};

}  // namespace torchmake
