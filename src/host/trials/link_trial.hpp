// A version number does not say whether a linker can read what the assembler writes, or whether Python can load the
// result. So a tiny library is compiled, linked and loaded, with the tools and flags that the build would use.
#pragma once

#include <functional>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Runs a command in the trials' folder, and gives the facts of the trial of this name.
using RunTrial = std::function<Facts(const std::string& name, const Strings& words)>;

/// The trials `link` and `load`, and the fact `cxx.abi`. `facts` include the derived ones.
Facts try_library(const Facts& facts, const Variables& environment, const fs::path& folder, const RunTrial& run);

}  // namespace torchmake
