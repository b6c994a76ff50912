#pragma once

#include <vector>

#include "engine/schedule/timeline.hpp"
#include "workflow/configure/config.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {

struct BuildOutcome {
  Findings findings;
  Facts facts;
  std::vector<Decision> choices;
  Strings commands;  ///< The same build without torchmake.
  Strings changes;   ///< What was done besides building and installing.
  Strings artifacts;
  std::vector<TestResult> tests;
  std::string package;
  fs::path log;
  Timeline timeline;         ///< Of the last attempt.
  std::size_t compiles = 0;  ///< In all attempts.
  double seconds = 0;
  bool installed = false;
  bool verified = false;
  bool interrupted = false;
  bool out_of_time = false;
};

/// Builds, installs and verifies, with a commentary on stderr. Throws InputError where there is nothing to build.
BuildOutcome run_build(const BuildRequest& request);

}  // namespace torchmake
