#pragma once

#include <string>
#include <vector>

#include "core/log/lines.hpp"
#include "core/model/finding.hpp"
#include "core/report/json.hpp"

namespace torchmake {

/// Keeps a log's lines as the core read them, so that the page can show any part.
class LogView {
 public:
  void keep(const Line& line);
  /// The last line's number.
  std::size_t size() const { return m_size; }

  /// Passes on the lines with these numbers and those between, redraws included.
  void replay(std::size_t first, std::size_t last, const LineReader::Sink& sink) const;

  /// {"rows": [{"line", "text", "mark"}]}. The mark is a severity for a finding's evidence, "consequence" for a line
  /// that only follows from an error, and otherwise empty.
  Json rows(std::size_t first, std::size_t last, const Findings& findings) const;

 private:
  /// Whole lines, each with its indent. A line feed stands before each new number, and a return before each redraw.
  struct Block {
    std::size_t first;
    std::string text;
  };

  std::vector<Block> m_blocks;
  std::size_t m_size = 0;
};

}  // namespace torchmake
