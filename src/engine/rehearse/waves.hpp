// A wave is a call of the real Ninja for a few steps. Ninja runs their dependencies too and records the results, so the
// real build does not repeat the work.
#pragma once

#include "engine/rehearse/graph.hpp"
#include "sys/process.hpp"

namespace torchmake {

/// A failure that the real build would meet too, in the form in which Ninja reports one.
struct RehearsedFault {
  std::string report;
};

/// Thrown when the rehearsal cannot go on. The real build then runs as usual.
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
  bool can_run_early(std::size_t step) const { return m_graph.compiles_before(step) <= m_early_limit; }

  /// Runs the steps that are due, and prints `what` to describe them. Throws RehearsedFault or RehearsalAbandoned.
  void build(std::string_view what, const StepIds& steps);

  /// A project may rely on Ninja's usual order instead of declaring a dependency. If a step's messages report a missing
  /// file, this runs the other steps that might produce the file. Returns whether there were any.
  bool run_possible_producers(std::size_t step, const std::string& messages);

  /// A probe's command. It bypasses the launcher, and its messages are in English.
  Command probe(Strings words) const { return {std::move(words), m_probe_environment}; }
  Output run_probe(Strings words) const { return run_together({probe(std::move(words))}, 1).front(); }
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
  std::size_t m_early_limit;
  Variables m_environment;
  Variables m_probe_environment;
  TemporaryFolder m_scratch;
};

}  // namespace torchmake
