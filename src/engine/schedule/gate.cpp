#include "engine/schedule/gate.hpp"

#include <algorithm>
#include <tuple>

namespace torchmake {
namespace {

/// The memory needed to preprocess a file for another machine.
constexpr long long k_remote_job_mib = 100;
/// How much more memory a compiler that runs without the launcher is assumed to need.
constexpr long long k_other_compiler_mib = 500;

long long used_by(const MemoryLoad& load, int job) {
  const auto used = load.used_mib.find(job);
  return used == load.used_mib.end() ? 0 : used->second;
}

}  // namespace

void Gate::release(int job) {
  for (auto* entries : {&m_waiting, &m_running})
    std::erase_if(*entries, [&](const Entry& each) { return each.job == job; });
}

std::optional<Gate::Admission> Gate::admit(const MemoryLoad& load, const std::function<bool(int)>& would_wait) {
  long long free_mib = load.free_mib - m_reserve_mib - load.other_compilers * k_other_compiler_mib;
  int cores = m_cores - load.other_compilers;
  int remote_slots = m_remote_slots;
  for (const auto& [job, demand, remote] : m_running) {
    free_mib -= std::max((remote ? k_remote_job_mib : demand.mib) - used_by(load, job), 0LL);
    (remote ? remote_slots : cores) -= remote ? 1 : demand.cores;
  }

  // A job always starts if no other job is running, however much memory it needs.
  const bool is_alone = m_running.empty();
  if (!is_alone && cores <= 0 && remote_slots <= 0) return std::nullopt;
  std::ranges::sort(m_waiting, {}, [&](const Entry& entry) {
    return std::tuple(would_wait(entry.job), -entry.demand.seconds, entry.job);
  });
  for (auto& entry : m_waiting) {
    entry.remote = entry.demand.may_go_remote && remote_slots > 0 && k_remote_job_mib <= free_mib;
    if (!entry.remote && !is_alone && (std::min(entry.demand.cores, m_cores) > cores || entry.demand.mib > free_mib))
      continue;
    const Entry& admitted = m_running.emplace_back(entry);
    std::erase_if(m_waiting, [&](const Entry& each) { return each.job == admitted.job; });
    return Admission{admitted.job, admitted.remote};
  }
  return std::nullopt;
}

std::optional<int> Gate::victim(const MemoryLoad& load) const {
  if (load.free_mib >= m_reserve_mib) return std::nullopt;
  // The oldest is spared, so that the build always advances.
  for (std::size_t index = m_running.size(); index > 1; --index) {
    if (used_by(load, m_running[index - 1].job) > 0) return m_running[index - 1].job;
  }
  return std::nullopt;
}

}  // namespace torchmake
