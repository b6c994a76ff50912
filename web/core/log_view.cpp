#include "log_view.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "core/log/shapes.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_block_bytes = std::size_t{256} * 1024;
/// Whether a line is a consequence depends on up to this many before it.
constexpr std::size_t k_lead_in = 200;

/// Gives lines their marks, in order. An error that comes after a cause, and is no finding's evidence, is one that
/// `explain` took for a repeat or a consequence.
class Marker {
 public:
  explicit Marker(const Findings& findings) {
    for (const auto& finding : findings) {
      for (const auto& evidence : finding.evidence) {
        if (evidence.line == 0) continue;
        m_cited.try_emplace(evidence.line, &finding, &evidence);
        if (finding.severity == Severity::error) m_cause = std::min(m_cause.value_or(evidence.line), evidence.line);
      }
    }
  }

  bool is_evidence(const Line& line) const {
    const auto cited = m_cited.find(line.number);
    return cited != m_cited.end() && contains(cited->second.second->text, line.text);
  }

  std::string_view mark(const Line& line) {
    const Role role = role_of(line.text);
    const bool is_continued = role == Role::note || (role == Role::plain && (line.indent > 0 || m_was_note));
    m_was_note = role == Role::note;
    if (const auto cited = m_cited.find(line.number); cited != m_cited.end()) {
      m_follows = false;
      return name_of(cited->second.first->severity);
    }
    if (!is_continued) m_follows = starts_consequence(role, line.number);
    return m_follows ? "consequence" : "";
  }

 private:
  bool starts_consequence(Role role, std::size_t number) const {
    if (!m_cause) return false;
    if (role == Role::consequence || role == Role::wrapper) return true;
    return number > *m_cause && (role == Role::error || role == Role::traceback || role == Role::chain);
  }

  std::map<std::size_t, std::pair<const Finding*, const Evidence*>> m_cited;
  std::optional<std::size_t> m_cause;
  bool m_follows = false;
  bool m_was_note = false;
};

}  // namespace

void LogView::keep(const Line& line) {
  const bool is_redraw = line.number == m_size;
  if (m_blocks.empty() || m_blocks.back().text.size() + line.indent + line.text.size() >= k_block_bytes) {
    m_blocks.push_back({line.number, {}});
    m_blocks.back().text.reserve(k_block_bytes);
  } else {
    m_blocks.back().text += is_redraw ? '\r' : '\n';
  }
  std::string& text = m_blocks.back().text;
  if (line.indent > 0) text.append(line.indent, ' ');
  text.append(line.text);
  m_size = line.number;
}

void LogView::replay(std::size_t first, std::size_t last, const LineReader::Sink& sink) const {
  auto block = std::ranges::lower_bound(m_blocks, first, {}, &Block::first);
  if (block != m_blocks.begin()) --block;
  for (; block != m_blocks.end() && block->first <= last; ++block) {
    const std::string_view text = block->text;
    for (std::size_t start = 0, number = block->first; start <= text.size() && number <= last;) {
      const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
      const std::size_t words = std::min(text.find_first_not_of(' ', start), end);
      if (number >= first) sink({.text = text.substr(words, end - words), .number = number, .indent = words - start});
      if (end < text.size() && text[end] == '\n') ++number;
      start = end + 1;
    }
  }
}

Json LogView::rows(std::size_t first, std::size_t last, const Findings& findings) const {
  Marker marker(findings);
  // Of a line's redraws a terminal shows the last. So does the page, unless an earlier one is evidence.
  std::vector<Line> lines;
  replay(first > k_lead_in ? first - k_lead_in : 1, last, [&](const Line& line) {
    if (lines.empty() || lines.back().number != line.number) {
      lines.push_back(line);
    } else if (lines.back().text.empty() || !marker.is_evidence(lines.back())) {
      lines.back() = line;
    }
  });
  Json list = Json::array();
  for (const auto& line : lines) {
    const auto mark = marker.mark(line);
    if (line.number < first) continue;
    list.push_back(
        {{"line", line.number}, {"text", std::string(line.indent, ' ') + printable(line.text)}, {"mark", mark}});
  }
  return {{"rows", list}};
}

}  // namespace torchmake
