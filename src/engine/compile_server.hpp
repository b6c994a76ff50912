#pragma once

#include "engine/accelerate/strategies.hpp"
#include "engine/schedule/processes.hpp"
#include "engine/schedule/scheduler.hpp"
#include "sys/supervisor.hpp"

namespace torchmake {

/// Answers the shims of one build or one `run`. Compiles and links go to the scheduler. Calls of Ninja and Make go to
/// the caller, which knows the project.
class CompileServer final : public StageService {
 public:
  struct Hooks {
    /// Gives the command to run in place of a call of Ninja or Make. It may throw, which stops the stage.
    std::function<Strings(const ShimRequest&)> on_build_tool;
    /// Changes each compile and link command before anything else is done to it. Optional.
    std::function<Strings(Strings)> amend;
  };

  /// The costs of the steps are remembered under the name `project`. Leaves trace.json in the state folder.
  CompileServer(const Speedups& speedups, const std::string& project, Hooks hooks);
  ~CompileServer() override;
  CompileServer(const CompileServer&) = delete;
  CompileServer& operator=(const CompileServer&) = delete;

  /// Raises -j in a Ninja command whose compiles all go through the launcher, so that Ninja starts more compiles than
  /// may run and the scheduler can choose among them. `later_sources` will be compiled by later calls of Ninja.
  Strings raise_ninja_jobs(const Command& ninja, const std::vector<fs::path>& later_sources = {});

  Timeline timeline() const;

  void start(EventLoop& loop, const fs::path& scratch, Variables& environment) override;
  void on_output(std::string_view text) override;
  std::optional<RunningStep> slowest_step(int session) override { return m_steps.slowest(session, now_seconds()); }

 private:
  /// Listing a large graph takes seconds, so the query is put off until the first compile.
  struct UnreadGraph {
    Command query;
    std::vector<fs::path> later_sources;
  };

  void answer(ShimRequest request, const Scheduler::Reply& reply);

  Hooks m_hooks;
  Accelerator m_accelerator;
  CostHistory m_costs;
  Scheduler m_scheduler;
  StepWatch m_steps;
  std::vector<UnreadGraph> m_unread_graphs;
  long long m_cleanups_before;
};

}  // namespace torchmake
