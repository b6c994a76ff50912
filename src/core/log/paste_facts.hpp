#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/log/pattern_index.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// Reads facts about a machine and its build from pasted text, in bounded memory, using data/facts/text/. Stronger
/// evidence wins over weaker evidence. At equal strength, the later line wins.
class PasteFacts {
 public:
  PasteFacts();

  /// `clean_line` is as LineReader gives it.
  void read(std::string_view clean_line, std::size_t number);
  /// The facts from the lines that were read so far.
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
  std::vector<std::size_t> m_tries;  ///< How often each pattern was a candidate.
  std::vector<std::size_t> m_candidates;
  std::size_t m_bulk_lines = 0;
  std::size_t m_routine_lines = 0;
  bool m_after_failure = false;
  std::string m_last_gpu = "gpu.0.";
  std::map<std::string, std::map<std::size_t, Claim>> m_claims;  ///< By key, and then by rank: 0 is the strongest.
};

}  // namespace torchmake
