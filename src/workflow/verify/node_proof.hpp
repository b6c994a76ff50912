#pragma once

#include "workflow/verify/verify.hpp"

namespace torchmake {

/// Adds a trial for each node's GPUs, driver, glibc and libstdc++, judged from the files as `inspect` reads them.
/// `facts` are those of the build.
void prove_for_nodes(Verification& verification, const Strings& files, const std::vector<Facts>& nodes,
                     const Facts& facts);

}  // namespace torchmake
