// -march=native means the CPU of the machine that compiles. Code built that way on a login node crashes on an older
// compute node, with "Illegal instruction". A CPU name is no replacement, because compilers reject the names of newer
// CPUs. A list of features can be reduced to those that every compiler knows and all the nodes have.
#pragma once

#include <string_view>

#include "core/model/text.hpp"

namespace torchmake {

/// The flags from /proc/cpuinfo that have a matching compiler option.
Strings compiler_features(const Strings& flags);

/// The compiler flags that enable exactly these features. Empty for an unknown CPU architecture.
Strings processor_flags(std::string_view cpu, const Strings& features);

/// The command with `flags` in place of -march=native and -mcpu=native, also where nvcc is to pass them on. It is
/// unchanged if `flags` is empty.
Strings without_native(const Strings& command, const Strings& flags);

}  // namespace torchmake
