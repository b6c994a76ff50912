#pragma once

#include "fetch/requirements.hpp"
#include "model/arch.hpp"
#include "model/facts.hpp"
#include "model/finding.hpp"

namespace torchmake {

/// Warns where the file pins a torch or a CUDA whose official build cannot serve the GPUs, and names the nearest that
/// can. Notes where the installed torch, which is what everything is built against, is another than the pinned one.
Findings judge_pins(const Requirements& requirements, const Archs& gpus, const Facts& machine);

}  // namespace torchmake
