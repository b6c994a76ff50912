#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// The commands that carry out a fix, for the shell, package manager and build command that the facts describe.
Strings fix_commands(const Fix& fix, const Facts& facts);

}  // namespace torchmake
