#pragma once

#include "host/machine/machine.hpp"

namespace torchmake {

/// The locks in torch's extension cache that no process on this machine holds, and that torch would wait for.
std::vector<fs::path> stale_jit_locks(const ProbeRequest& request, const Facts& machine);

}  // namespace torchmake
