#include "log/excerpt.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "log/shapes.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_shown_before = 6;
constexpr std::size_t k_shown_after = 30;
/// A step that printed more than this before the line is not followed back to its start.
constexpr std::size_t k_lines_searched = 100;

std::string pattern_for_roles(std::initializer_list<Role> roles) {
  Strings patterns;
  for (const auto& shape : builtin_shapes()) {
    if (std::ranges::count(roles, shape.role) != 0) patterns.push_back("(?:" + shape.match + ")");
  }
  return join(patterns, "|");
}

}  // namespace

void Excerpt::read(const Line& line) {
  if (m_ended || line.number + k_lines_searched < m_number || std::exchange(m_expects_command, false)) return;
  static const RE2 k_failed_step(pattern_for_roles({Role::failed_step}));
  static const RE2 k_boundary(R"(^\[ *\d+(?:/\d+|%)\] |)" +
                              pattern_for_roles({Role::failed_step, Role::step, Role::consequence, Role::traceback}));
  const std::string text(line.text);
  if (line.number != m_number && RE2::PartialMatch(text, k_boundary)) {
    m_ended = line.number > m_number;
    if (!m_ended) m_lines.clear();
    m_expects_command = RE2::PartialMatch(text, k_failed_step);
    return;
  }
  m_ended = line.number > m_number + k_shown_after;
  m_lines.push_back(m_ended ? "..." : std::string(line.indent, ' ') + text);
  if (line.number < m_number && m_lines.size() > k_shown_before + 1) {
    m_lines.pop_front();
    m_lines.front() = "...";
  }
}

}  // namespace torchmake
