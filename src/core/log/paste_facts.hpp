#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/log/pattern_index.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// Learns about a machine and its build from text, by the patterns of data/facts/text/, in bounded memory.
/// Stronger evidence outranks weaker, and a later line outranks an earlier one of the same strength.
class PasteFacts {
 public:
  PasteFacts();

  /// `clean_line` is as LineReader gives it.
  void read(std::string_view clean_line, std::size_t number);
  /// What the lines so far have told.
  Facts facts() const;

 private:
  struct Claim {
    std::string value;
    std::size_t line = 0;
  };

  bool skips(std::string_view line);
  void claim(std::string key, std::string value, std::size_t rank, std::size_t line);
  void claim_variables(std::string_view assignments, std::size_t rank, std::size_t line);

  PatternIndex m_patterns;
  std::vector<std::size_t> m_tries;  ///< For each pattern.
  std::vector<std::size_t> m_candidates;
  std::size_t m_bulk_lines = 0;
  std::size_t m_routine_lines = 0;
  bool m_after_failure = false;
  std::string m_last_gpu = "gpu.0.";
  std::map<std::string, std::map<std::size_t, Claim>> m_claims;  ///< By key, and then by rank: 0 is the strongest.
};

}  // namespace torchmake
