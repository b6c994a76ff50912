#pragma once

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The -fuse-ld values of the fast linkers that are installed, best first.
Strings quick_linkers(const Variables& environment);

/// Whether the command is a link that is large enough to gain from a fast linker, and has no linker-specific flags.
bool suits_quick_linker(const Strings& command);

}  // namespace torchmake
