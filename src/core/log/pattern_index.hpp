// Hundreds of patterns must be tried on every line of a gigabyte-long log, yet a short log must be answered at once. So
// each pattern is indexed by a literal that all its matches contain, one pass over a line finds the literals in it, and
// a pattern is compiled only when its literal first appears. Which literals are rare depends on the log, so the index
// counts what it sees and rebuilds itself from time to time.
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
  /// A pattern in which `^` and `$` match at the ends of each line.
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

  /// Patterns are numbered from 0, in the order added. A pattern without a literal is a candidate for every line.
  std::size_t add(std::string pattern);
  const Pattern& operator[](std::size_t number) const { return m_patterns[number]; }

  /// Sets `numbers` to the patterns that may match the line, in ascending order.
  void candidates(std::string_view line, std::vector<std::size_t>& numbers);

 private:
  struct Literal {
    std::string text;
    bool ignores_case;
    std::size_t offset;  ///< Where the anchor starts: the four bytes by which the literal is indexed.
    std::uint32_t anchor;
    std::size_t pattern;
  };

  void index_pattern(std::size_t number);
  void compare_literals(std::string_view line, std::size_t at, std::vector<std::size_t>& numbers);
  void learn(std::string_view line);
  /// How often the literal's rarest four bytes were seen, and their offset.
  std::pair<std::size_t, std::size_t> rarest_anchor(std::string_view literal) const;

  std::vector<Pattern> m_patterns;
  std::vector<std::size_t> m_without_literal;
  std::vector<std::uint64_t> m_anchor_bits;      ///< One bit for each anchor hash.
  std::vector<std::vector<Literal>> m_literals;  ///< One list for each element of m_anchor_bits.
  std::vector<std::uint32_t> m_counts;           ///< How often each anchor hash occurred in the sampled lines.
  std::size_t m_busy_lines = 0;
  std::size_t m_work = 0;
  std::size_t m_work_to_rebuild;
};

}  // namespace torchmake
