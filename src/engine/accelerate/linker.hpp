#pragma once

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The -fuse-ld values of the quick linkers that are installed, best first.
Strings quick_linkers(const Variables& environment);

/// Whether this is a link long enough to gain from one, and with nothing in it that is meant for a certain linker.
bool suits_quick_linker(const Strings& command);

}  // namespace torchmake
