#include "engine/schedule/processes.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "engine/shim/shim.hpp"
#include "host/machine/machine.hpp"
#include "sys/console.hpp"
#include "sys/files.hpp"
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

bool is_build_tool(const ProcessState& process) {
  return process.name == "ninja" || process.name == "ninja-build" || process.name == "make" || process.name == "gmake";
}

bool is_launcher(const ProcessState& process) {
  const Strings words = process_arguments(process.id);
  return words.size() > 1 && words[1] == k_shim_argument;
}

/// The file that a command writes, else the start of the command.
std::string step_name(const ProcessState& step) {
  Strings words = process_arguments(step.id);
  if (words.size() == 3 && words[1] == "-c") words = split(words[2], " ");
  if (const auto option = std::ranges::find(words, "-o"); std::distance(option, words.end()) > 1) {
    // In a shell's command line, a quoted path with spaces goes on for several words.
    auto last = option + 1;
    if (last->starts_with('\'') || last->starts_with('"')) {
      while (last + 1 != words.end() && last->back() != (option + 1)->front()) ++last;
      last->pop_back();
    }
    return fs::path(*last).filename();
  }
  if (const auto last_and = std::find(words.rbegin(), words.rend(), "&&"); last_and != words.rend()) {
    words.erase(words.begin(), last_and.base());
  }
  words.resize(std::min<std::size_t>(words.size(), 3));
  for (auto& word : words) word = fs::path(word).filename();
  return words.empty() ? step.name : join(words, " ");
}

}  // namespace

Processes& system_processes() {
  static SystemProcesses s_processes;
  return s_processes;
}

std::optional<RunningStep> StepWatch::slowest(int session, double seconds) {
  std::map<int, ProcessState> processes;
  for (auto& process : session_processes(session)) processes[process.id] = std::move(process);

  // A step is a child of a build tool or launcher, with its descendants. It is skipped if it contains further steps.
  std::set<int> starts_steps;
  for (const auto& [id, process] : processes) {
    if (is_build_tool(process) || is_launcher(process)) starts_steps.insert(id);
  }
  std::map<int, ProcessState> steps;
  std::set<int> enclosing_steps;
  for (const auto& [id, process] : processes) {
    const ProcessState* step = &process;
    while (processes.contains(step->parent) && !starts_steps.contains(step->parent)) step = &processes.at(step->parent);
    if (!processes.contains(step->parent)) continue;
    if (starts_steps.contains(id)) enclosing_steps.insert(step->id);
    auto& total =
        steps.try_emplace(step->id, ProcessState{.id = step->id, .name = step->name, .age_seconds = step->age_seconds})
            .first->second;
    total.cpu_seconds += process.cpu_seconds;
    total.memory_mib += process.memory_mib;
  }
  std::erase_if(steps, [&](const auto& entry) { return enclosing_steps.contains(entry.first); });
  if (steps.empty()) return std::nullopt;

  const ProcessState& step =
      std::ranges::max_element(steps, {}, [](const auto& entry) { return entry.second.age_seconds; })->second;
  const bool seen = step.id == m_step;
  const double cores =
      (step.cpu_seconds - (seen ? m_cpu_seconds : 0)) / std::max(seen ? seconds - m_sampled : step.age_seconds, 0.1);
  m_step = step.id;
  m_cpu_seconds = step.cpu_seconds;
  m_sampled = seconds;
  return RunningStep{step_name(step), step.age_seconds, std::max(cores, 0.0), step.memory_mib};
}

}  // namespace torchmake
