#pragma once

#include "host/machine/machine.hpp"

namespace torchmake {

/// The `jit.` facts of docs/run.md: what is amiss for programs that compile as they run. `machine` is what
/// probe_machine found. Each exists only when something is wrong.
Facts probe_jit(const ProbeRequest& request, const Facts& machine);

}  // namespace torchmake
