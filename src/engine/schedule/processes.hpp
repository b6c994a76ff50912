#pragma once

#include <optional>
#include <set>

#include "core/report/progress.hpp"
#include "engine/schedule/gate.hpp"

namespace torchmake {

/// One measurement of a build's processes. A job is identified by the process id of its shim.
struct ProcessSample {
  MemoryLoad load;
  long long total_mib = 0;
  std::map<int, double> cpu_seconds;  ///< By job.
};

/// All that the scheduler asks of the system. Tests replace it.
class Processes {
 public:
  virtual ~Processes() = default;

  virtual double now() = 0;
  virtual bool is_alive(int job) = 0;
  /// `load.free_mib` is at most what the jobs leave of `allowance_mib`.
  virtual ProcessSample sample(const std::set<int>& jobs, long long allowance_mib) = 0;
  /// Kills what the job's shim has started, and leaves the shim running.
  virtual void kill_children(int job) = 0;
  virtual void interrupt(int job) = 0;
};

Processes& system_processes();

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
