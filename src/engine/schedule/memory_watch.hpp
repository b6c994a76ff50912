#pragma once

#include <set>

#include "engine/schedule/gate.hpp"

namespace torchmake {

/// Samples what memory is free, and what each job's processes hold. A job is named by its launcher's process id.
class MemoryWatch {
 public:
  /// `allowance_mib` is what the build may use in all, which a scheduler may have set lower than the kernel enforces.
  explicit MemoryWatch(long long allowance_mib) : m_allowance_mib(allowance_mib) {}

  const MemoryLoad& sample(const std::set<int>& jobs);
  const MemoryLoad& load() const { return m_load; }

  /// Counts what a job that has ended held as free, without another sample.
  void forget(int job);

  /// Of the last sample.
  long long total_mib() const { return m_total_mib; }
  double cpu_seconds(int job) const { return m_cpu_seconds.contains(job) ? m_cpu_seconds.at(job) : 0; }

  /// Kills what the launcher has started, and leaves the launcher.
  static void kill_job(int job);

 private:
  long long m_allowance_mib;
  MemoryLoad m_load{.free_mib = m_allowance_mib};
  long long m_total_mib = 0;
  std::map<int, double> m_cpu_seconds;
};

}  // namespace torchmake
