// A table says what should work, and only for the releases that it knows. A trial asks the tools themselves.
#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// Tries the tools that `facts` name on tiny files of its own, for about two seconds. Returns `trial.NAME` ("passed"
/// or "failed") and, after a failure, `trial.NAME.output`. A trial that hangs or is killed gives no fact.
Facts run_trials(const Facts& facts, const Variables& environment);

}  // namespace torchmake
