#pragma once

#include <map>

#include "sys/files.hpp"

namespace torchmake {

struct StepCost {
  double seconds = 0;  ///< Of CPU.
  long long mib = 0;
};

/// What steps cost: in earlier builds of this project, in any checkout, and by kind in this one.
class CostBook {
 public:
  /// Only a hint is kept in `file`, so one that is damaged, newer or not writable is passed over. It may be empty.
  explicit CostBook(fs::path file);

  std::optional<StepCost> recorded(const std::string& step) const;

  /// What the step cost before; else what most of its kind stayed under; else `guess`.
  StepCost expected(const std::string& step, const std::string& kind, StepCost guess) const;

  void record(const std::string& step, const std::string& kind, StepCost cost);
  void save() const;

 private:
  fs::path m_file;
  std::map<std::string, StepCost> m_steps;
  std::map<std::string, std::vector<long long>> m_peaks_by_kind;  ///< Sorted.
};

}  // namespace torchmake
