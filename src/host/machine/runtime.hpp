#pragma once

#include "host/machine/machine.hpp"

namespace torchmake {

/// What code that was built elsewhere may count on here: `cpu.features`, and the `libstdcxx.` facts of the library that
/// this Python loads with torch. `python` is what probe_python found.
Facts probe_runtime(const ProbeRequest& request, const Facts& python);

}  // namespace torchmake
