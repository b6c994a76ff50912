// A wave is a call of the real Ninja for a few steps. So it runs what they wait for, records what it made, and the
// real build does not repeat it.
#pragma once

#include "engine/rehearse/graph.hpp"
#include "sys/process.hpp"

namespace torchmake {

/// A failure that the real build would meet too, in the form in which Ninja reports one.
struct RehearsedFault {
  std::string report;
};

/// Nothing more can be learned early: the real build decides.
struct RehearsalAbandoned {
  std::string reason;
};

RehearsedFault fault_of(const GraphStep& step, const std::string& command, const std::string& messages);

class Waves {
 public:
  Waves(NinjaCall call, BuildGraph& graph, std::size_t jobs);

  const BuildGraph& graph() const { return m_graph; }
  std::size_t jobs() const { return m_jobs; }
  /// A folder for the probes' files.
  const fs::path& scratch() const { return m_scratch.path(); }

  /// Whether the step can run without a large part of the build before it.
  bool in_reach(std::size_t step) const { return m_graph.compiles_before(step) <= m_reach; }

  /// Runs those of the steps that are due, and says `what` they are. Throws RehearsedFault or RehearsalAbandoned.
  void build(std::string_view what, const StepIds& steps);

  /// A project may rely on Ninja's usual order for a file that it does not declare. If a step's messages say that a
  /// file is missing, this runs whatever could come before the step and make one. Returns whether there was any.
  bool run_suppliers(std::size_t step, const std::string& messages);

  /// A command whose result is not kept: it bypasses the launcher, and speaks English.
  Command probe(Strings words) const { return {std::move(words), m_probe_environment}; }
  /// A step's own command, as Ninja would run it.
  Command outside_ninja(std::size_t step) const { return {{"/bin/sh", "-c", m_graph[step].command}, m_environment}; }

 private:
  struct Failure {
    std::size_t step = 0;
    std::string report;
    std::string messages;
  };

  std::optional<Failure> run_ninja(std::string_view what, StepIds steps);

  NinjaCall m_call;
  BuildGraph& m_graph;
  std::size_t m_jobs;
  std::size_t m_reach;
  Variables m_environment;
  Variables m_probe_environment;
  TemporaryFolder m_scratch;
};

}  // namespace torchmake
