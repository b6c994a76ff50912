// A trial is a small test compile or link that runs before a build. Version tables say only what should work, and only
// for known releases. A trial shows whether the tools do work.
#pragma once

#include <functional>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Runs the tools that `facts` name on tiny test files, in about two seconds. Returns `trial.NAME` ("passed" or
/// "failed") and, after a failure, `trial.NAME.output`. A trial that hangs or is killed sets no fact.
Facts run_trials(const Facts& facts, const Variables& environment);

/// Runs a trial's command in the trials' folder, and returns the `trial.NAME` facts.
using RunTrial = std::function<Facts(const std::string& name, const Strings& words)>;

/// Runs the `link` and `load` trials for run_trials(), and sets `cxx.abi`. `facts` must include the derived facts.
Facts try_library(const Facts& facts, const Variables& environment, const fs::path& folder, const RunTrial& run);

}  // namespace torchmake
