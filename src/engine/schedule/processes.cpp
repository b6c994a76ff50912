#include "engine/schedule/processes.hpp"

#include <unistd.h>

#include <csignal>

#include "host/machine/machine.hpp"
#include "sys/console.hpp"
#include "sys/process.hpp"
#include "sys/process_table.hpp"

namespace torchmake {
namespace {

bool is_compiler_proper(const std::string& name) {
  return name == "cc1" || name == "cc1plus" || name == "cicc" || name == "ptxas" || name == "cudafe++" ||
         name.starts_with("clang");
}

/// The session's processes, each with its nearest ancestor among the `jobs`, or 0.
std::vector<std::pair<ProcessState, int>> processes_by_job(const std::set<int>& jobs) {
  int session = -1;
  for (auto job = jobs.begin(); job != jobs.end() && session < 0; ++job) session = getsid(*job);
  if (session < 0) return {};
  std::map<int, int> parents;
  std::vector<std::pair<ProcessState, int>> processes;
  for (auto& process : session_processes(session)) {
    parents[process.id] = process.parent;
    if (!jobs.contains(process.id)) processes.emplace_back(std::move(process), 0);
  }
  for (auto& [process, job] : processes) {
    int above = process.parent;
    while (!jobs.contains(above) && parents.contains(above)) above = parents[above];
    if (jobs.contains(above)) job = above;
  }
  return processes;
}

class SystemProcesses final : public Processes {
 public:
  double now() override { return now_seconds(); }
  bool is_alive(int job) override { return process_state(job).has_value(); }
  void interrupt(int job) override { interrupt_job(job); }

  ProcessSample sample(const std::set<int>& jobs, long long allowance_mib) override {
    ProcessSample sample;
    for (const auto& [process, job] : processes_by_job(jobs)) {
      if (job == 0 && !is_compiler_proper(process.name)) continue;
      const long long mib = private_memory_mib(process.id);
      sample.total_mib += mib;
      sample.load.other_compilers += static_cast<int>(job == 0);
      sample.load.used_mib[job] += mib;
      sample.cpu_seconds[job] += process.cpu_seconds;
    }
    const auto available = parse_integer(probe_memory().text("memory.available"));
    sample.load.free_mib = std::min(available.value_or(allowance_mib), allowance_mib - sample.total_mib);
    return sample;
  }

  void kill_children(int job) override {
    for (const auto& [process, above] : processes_by_job({job})) {
      if (above == job) kill(process.id, SIGKILL);
    }
  }
};

}  // namespace

Processes& system_processes() {
  static SystemProcesses s_processes;
  return s_processes;
}

}  // namespace torchmake
