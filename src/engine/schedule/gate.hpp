// A count of jobs cannot keep a build within memory: one file takes 100 MB and the next 10 GB. So Ninja starts many
// more jobs than may run, and each waits here until its cores and its expected peak are free.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace torchmake {

struct JobDemand {
  long long mib = 0;   ///< The expected peak memory.
  double seconds = 0;  ///< The expected time. The longest jobs start first.
  int cores = 1;
  bool may_go_remote = false;
};

/// The machine, as last sampled.
struct MemoryLoad {
  long long free_mib = 0;
  std::map<int, long long> used_mib;  ///< By each running job.
  int other_compilers = 0;            ///< The build's compilers that run without the launcher, as in a nested Make.
};

class Gate {
 public:
  struct Admission {
    int job;
    bool remote;
    bool operator==(const Admission&) const = default;
  };

  /// `reserve_mib` is kept free.
  Gate(int cores, int remote_slots, long long reserve_mib)
      : m_cores(cores), m_remote_slots(remote_slots), m_reserve_mib(reserve_mib) {}

  void enqueue(int job, JobDemand demand) { m_waiting.push_back({job, demand}); }

  /// Forgets a job, whether it runs or waits.
  void release(int job);

  /// Picks a job that may start now. A job for which `would_wait` is true gets only a core that would otherwise be
  /// idle.
  std::optional<Admission> admit(const MemoryLoad& load, const std::function<bool(int)>& would_wait);

  /// The job to stop, if memory is about to run out: the youngest, which has the least work to lose.
  std::optional<int> victim(const MemoryLoad& load) const;

  bool is_idle() const { return m_running.empty(); }

 private:
  struct Entry {
    int job;
    JobDemand demand;
    bool remote = false;
  };

  int m_cores;
  int m_remote_slots;
  long long m_reserve_mib;
  std::vector<Entry> m_waiting;
  std::vector<Entry> m_running;  ///< Oldest first.
};

}  // namespace torchmake
