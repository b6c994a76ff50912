#pragma once

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "supply/python/requirements.hpp"

namespace torchmake {

/// Warns where the file pins a torch or a CUDA whose official build cannot serve the GPUs, and names the nearest that
/// can. Notes where the installed torch, which is what everything is built against, is another than the pinned one.
Findings judge_pins(const Requirements& requirements, const Archs& gpus, const Facts& machine);

}  // namespace torchmake
