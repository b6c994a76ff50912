// A finding quotes one line, but the author of the code needs the compiler's whole output, with its other errors.
#pragma once

#include <deque>

#include "core/log/lines.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// Collects the lines around a given line of a log, as far as the same step printed them.
class Excerpt {
 public:
  explicit Excerpt(std::size_t line_number) : m_number(line_number) {}

  void read(const Line& line);
  /// The collected lines, with "..." where lines were left out at either end.
  Strings lines() const { return {m_lines.begin(), m_lines.end()}; }

 private:
  std::size_t m_number;
  std::deque<std::string> m_lines;
  bool m_expects_command = false;
  bool m_ended = false;
};

}  // namespace torchmake
