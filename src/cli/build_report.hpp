#pragma once

#include "cli/command.hpp"
#include "workflow/batch/batch.hpp"

namespace torchmake {

/// What `build` prints at its end: each build's trials and findings, and after several, a table.
Result batch_result(const BatchOutcome& batch, bool dry_run);

}  // namespace torchmake
