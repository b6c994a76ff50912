#pragma once

#include "workflow/build.hpp"
#include "workflow/supervisor.hpp"

namespace torchmake {

/// What the stages of one build share.
struct BuildContext {
  const BuildRequest& request;
  const Setup& setup;
  Console& console;
  Supervisor& supervisor;
  BuildOutcome& outcome;

  /// Runs a stage. If it fails, throws Stop with the cause that the log shows.
  void run(Stage stage) const;
  /// Tells the user of a change, now and at the end.
  void note_change(const std::string& change) const;
};

/// Brings the tree in line with the set-up, and runs the project's own build through the shims.
void compile_project(const BuildContext& build, Record record);

}  // namespace torchmake
