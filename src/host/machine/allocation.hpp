// Slurm tells a job what it was given, and many clusters enforce that only by killing a job that takes more.
#pragma once

#include "host/machine/machine.hpp"

namespace torchmake {

/// Lowers `cpu.cores` and `memory.*` to the job's allocation.
void lower_to_allocation(Facts& facts, const Variables& environment);

}  // namespace torchmake
