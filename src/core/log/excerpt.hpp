// A finding quotes one line. Whoever wrote the code wants the compiler's whole message, with its other errors.
#pragma once

#include <deque>

#include "core/log/lines.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// Collects what the step that printed one line of a log printed around it.
class Excerpt {
 public:
  explicit Excerpt(std::size_t line_number) : m_number(line_number) {}

  void read(const Line& line);
  /// With "..." for those left out, on either side.
  Strings lines() const { return {m_lines.begin(), m_lines.end()}; }

 private:
  std::size_t m_number;
  std::deque<std::string> m_lines;
  bool m_expects_command = false;
  bool m_ended = false;
};

}  // namespace torchmake
