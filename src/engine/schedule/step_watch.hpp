#pragma once

#include <optional>

#include "core/report/progress.hpp"

namespace torchmake {

/// Finds a build's longest-running step among its processes. That also sees the steps that no launcher wraps, such as
/// NCCL's nested Make.
class StepWatch {
 public:
  std::optional<RunningStep> slowest(int session, double seconds);

 private:
  int m_step = 0;
  double m_cpu_seconds = 0;
  double m_sampled = 0;
};

}  // namespace torchmake
