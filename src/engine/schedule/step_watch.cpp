#include "engine/schedule/step_watch.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/shim/shim.hpp"
#include "sys/files.hpp"
#include "sys/process_table.hpp"

namespace torchmake {
namespace {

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

std::optional<RunningStep> StepWatch::slowest(int session, double seconds) {
  std::map<int, ProcessState> processes;
  for (auto& process : session_processes(session)) processes[process.id] = std::move(process);

  // A step is a child of a build tool or launcher, with its descendants. It is skipped if it contains further steps.
  std::set<int> starts_steps;
  for (const auto& [id, process] : processes) {
    if (is_build_tool(process) || is_launcher(process)) starts_steps.insert(id);
  }
  std::map<int, ProcessState> steps;
  std::set<int> frames;
  for (const auto& [id, process] : processes) {
    const ProcessState* step = &process;
    while (processes.contains(step->parent) && !starts_steps.contains(step->parent)) step = &processes.at(step->parent);
    if (!processes.contains(step->parent)) continue;
    if (starts_steps.contains(id)) frames.insert(step->id);
    auto& total =
        steps.try_emplace(step->id, ProcessState{.id = step->id, .name = step->name, .age_seconds = step->age_seconds})
            .first->second;
    total.cpu_seconds += process.cpu_seconds;
    total.memory_mib += process.memory_mib;
  }
  std::erase_if(steps, [&](const auto& entry) { return frames.contains(entry.first); });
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
