#include "core/log/pattern_index.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

#include "core/log/literals.hpp"

namespace torchmake {
namespace {

constexpr unsigned k_anchor_hash_bits = 18;
constexpr std::size_t k_anchor_hashes = std::size_t{1} << k_anchor_hash_bits;
constexpr std::size_t k_first_rebuild = 20000;  ///< In literal comparisons. Short logs never need so many.
constexpr std::size_t k_lines_per_sample = 7;

/// Folds letter case, and some punctuation with it, which only lets more lines through.
char folded(char byte) { return static_cast<char>(byte | 0x20); }

bool may_ignore_case(std::string_view pattern) {
  for (auto at = pattern.find("(?"); at != std::string_view::npos; at = pattern.find("(?", at + 1)) {
    if (contains(pattern.substr(at, pattern.find_first_of(":)", at) - at), "i")) return true;
  }
  return false;
}

std::uint32_t anchor_at(const char* bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word | 0x20202020U;
}

std::uint32_t anchor_bit(std::uint32_t anchor) { return anchor * 0x9e3779b1U >> (32 - k_anchor_hash_bits); }

}  // namespace

struct Pattern::Shared {
  const RE2& compiled() {
    std::call_once(once, [this] {
      RE2::Options options(RE2::Quiet);
      options.set_never_nl(true);
      regex.emplace(text, options);
    });
    return *regex;
  }

  std::string text;
  std::once_flag once;
  std::optional<RE2> regex;
};

Pattern Pattern::for_lines(std::string_view text) {
  return Pattern(text.empty() ? "" : std::string("(?m)").append(text));
}

Pattern::Pattern(std::string text) : m_shared(std::make_shared<Shared>()) { m_shared->text = std::move(text); }

const std::string& Pattern::text() const { return m_shared->text; }

bool Pattern::is_in(std::string_view text) const {
  return m_shared->compiled().Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::vector<std::string_view> Pattern::find_in(std::string_view text) const {
  const int count = m_shared->compiled().NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> pieces(static_cast<std::size_t>(count));
  std::vector<std::string_view> found;
  if (m_shared->compiled().Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, pieces.data(), count)) {
    for (const auto& piece : pieces) found.emplace_back(piece.data(), piece.size());
  }
  return found;
}

PatternIndex::PatternIndex()
    : m_anchor_bits(k_anchor_hashes / 64), m_literals(k_anchor_hashes / 64), m_work_to_rebuild(k_first_rebuild) {}

std::size_t PatternIndex::add(std::string pattern) {
  m_patterns.emplace_back(std::move(pattern));
  index_pattern(m_patterns.size() - 1);
  return m_patterns.size() - 1;
}

void PatternIndex::index_pattern(std::size_t number) {
  const auto cost = [&](std::string_view literal) { return rarest_anchor(literal).first; };
  Strings literals = required_literals(m_patterns[number].text(), cost);
  const bool ignores_case = may_ignore_case(m_patterns[number].text());
  if (literals.empty()) m_without_literal.push_back(number);
  for (auto& literal : literals) {
    const std::size_t offset = rarest_anchor(literal).second;
    const std::uint32_t anchor = anchor_at(&literal[offset]);
    const std::uint32_t bit = anchor_bit(anchor);
    m_anchor_bits[bit / 64] |= std::uint64_t{1} << bit % 64;
    m_literals[bit / 64].push_back({std::move(literal), ignores_case, offset, anchor, number});
  }
}

std::pair<std::size_t, std::size_t> PatternIndex::rarest_anchor(std::string_view literal) const {
  if (m_counts.empty()) return {0, (literal.size() - k_shortest_literal) / 2};
  std::pair<std::size_t, std::size_t> best(SIZE_MAX, 0);
  for (std::size_t at = 0; at + k_shortest_literal <= literal.size(); ++at) {
    best = std::min(best, {m_counts[anchor_bit(anchor_at(&literal[at]))], at});
  }
  return best;
}

void PatternIndex::candidates(std::string_view line, std::vector<std::size_t>& numbers) {
  numbers = m_without_literal;
  const std::size_t work_before = m_work;
  const std::uint64_t* bits = m_anchor_bits.data();
#pragma GCC unroll 4
  for (std::size_t end = k_shortest_literal; end <= line.size(); ++end) {
    const std::uint32_t bit = anchor_bit(anchor_at(&line[end - k_shortest_literal]));
    if ((bits[bit / 64] >> bit % 64 & 1) != 0) [[unlikely]] {
      compare_literals(line, end - k_shortest_literal, numbers);
    }
  }
  if (numbers.size() > 1) std::ranges::sort(numbers);
  if (m_work != work_before && m_work > k_first_rebuild / 4 && ++m_busy_lines % k_lines_per_sample == 0) learn(line);
}

void PatternIndex::compare_literals(std::string_view line, std::size_t at, std::vector<std::size_t>& numbers) {
  const std::uint32_t seen = anchor_at(&line[at]);
  for (const auto& [text, ignores_case, offset, anchor, pattern] : m_literals[anchor_bit(seen) / 64]) {
    if (anchor != seen) continue;
    ++m_work;
    if (offset > at) continue;
    const auto there = line.substr(at - offset, text.size());
    if (ignores_case ? !std::ranges::equal(there, text, {}, folded, folded) : there != text) continue;
    add_once(numbers, pattern);
  }
}

void PatternIndex::learn(std::string_view line) {
  m_counts.resize(k_anchor_hashes);
  for (std::size_t at = 0; at + k_shortest_literal <= line.size(); ++at) ++m_counts[anchor_bit(anchor_at(&line[at]))];
  if (m_work < m_work_to_rebuild) return;
  m_work_to_rebuild = 2 * m_work;
  m_without_literal.clear();
  std::ranges::fill(m_anchor_bits, 0);
  for (auto& list : m_literals) list.clear();
  for (std::size_t number = 0; number < m_patterns.size(); ++number) index_pattern(number);
}

}  // namespace torchmake
