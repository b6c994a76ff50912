#include "core/log/excerpt.hpp"

#include <utility>

#include "core/log/shapes.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_shown_before = 6;
constexpr std::size_t k_shown_after = 30;
/// The start of the step is searched for at most this many lines before the given line.
constexpr std::size_t k_lines_searched = 100;

bool is_boundary(Role role) {
  return role == Role::failed_step || role == Role::step || role == Role::consequence || role == Role::traceback;
}

}  // namespace

void Excerpt::read(const Line& line) {
  if (m_ended || line.number + k_lines_searched < m_number || std::exchange(m_expects_command, false)) return;
  const Role role = is_progress(line.text) ? Role::step : role_of(line.text);
  if (line.number != m_number && is_boundary(role)) {
    m_ended = line.number > m_number;
    if (!m_ended) m_lines.clear();
    m_expects_command = role == Role::failed_step;
    return;
  }
  m_ended = line.number > m_number + k_shown_after;
  m_lines.push_back(m_ended ? "..." : std::string(line.indent, ' ').append(line.text));
  if (line.number < m_number && m_lines.size() > k_shown_before + 1) {
    m_lines.pop_front();
    m_lines.front() = "...";
  }
}

}  // namespace torchmake
