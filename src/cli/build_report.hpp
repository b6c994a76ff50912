#pragma once

#include "batch/batch.hpp"
#include "cli/command.hpp"

namespace torchmake {

/// What `build` prints at its end: each build's trials and findings, and after several, a table.
Result batch_result(const BatchOutcome& batch, bool dry_run);

}  // namespace torchmake
