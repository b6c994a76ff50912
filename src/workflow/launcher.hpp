#pragma once

#include "engine/schedule/costs.hpp"
#include "engine/schedule/memory_watch.hpp"
#include "sys/event_loop.hpp"
#include "workflow/attempts.hpp"

namespace torchmake {

/// The other end of every launcher of one run: it admits each step, says how to attempt it, and times it.
class Launcher {
 public:
  /// What the steps cost is remembered under the name `project`. Leaves trace.json in the state folder.
  Launcher(Speedups speedups, const std::string& project);
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// Changes each command, whatever else is done to it.
  std::function<Strings(Strings)> amend;

  /// Takes a Ninja command whose compiles all go through the launcher, and returns one that starts enough of them for
  /// the gate to choose from. `later_sources` will be compiled by later calls.
  Strings prepare_ninja(const Command& ninja, const std::vector<fs::path>& later_sources = {});

  /// Answers the shims at `socket` while the loop runs. `on_build_tool` gives what to run in place of Ninja or Make;
  /// an empty command refuses.
  void serve(EventLoop& loop, const fs::path& socket, std::function<Strings(const ShimRequest&)> on_build_tool);

  /// Says that a step has failed, so that Ninja will start no more. Those that only wait are then ended.
  void wind_down() { m_winding_down = m_stops_at_failure && !m_jobs.empty(); }

  Timeline timeline() const;

 private:
  struct Job {
    LaunchedStep step;
    std::string name;
    std::string kind;
    long long least_mib = 0;     ///< Raised each time that it is stopped.
    EventLoop::Respond respond;  ///< Set while its launcher waits.
    int outer = 0;
    std::optional<Way> way;  ///< Set while an attempt runs.
    TimedStep timed;
    double sampled_cpu_seconds = 0;
    bool missed = false;
    bool stopped = false;
    bool had_company = false;
  };

  /// Listing a large graph takes seconds, so it waits until there is something to compile.
  struct UnreadGraph {
    Command query;
    std::vector<fs::path> later_sources;
  };

  void on_launch(const ShimRequest& request, EventLoop::Respond respond);
  void on_report(const ShimRequest& request, EventLoop::Respond respond);
  void account(Job& job, const Output& result, Attempts::Outcome outcome);
  void enqueue(int id, Job& job);
  void admit();
  void start(Job& job, bool remote);
  void watch();

  Speedups m_speedups;
  fs::path m_socket;
  Attempts m_attempts;
  CostBook m_costs;
  Gate m_gate;
  MemoryWatch m_memory;
  Timeline m_timeline;
  std::map<int, Job> m_jobs;
  std::vector<UnreadGraph> m_unread_graphs;
  long long m_cleanups_before;
  double m_next_sample = 0;
  double m_last_report = 0;
  bool m_stops_at_failure = false;  ///< Ninja was given a wide -j, and no -k.
  bool m_winding_down = false;
};

}  // namespace torchmake
