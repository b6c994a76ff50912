// -march=native means the machine that compiles. On a login node it gives code that dies on an older compute node, with
// "Illegal instruction". A processor's name would not do in its place, since compilers do not know those newer than
// themselves; a list of features can be cut down to what any compiler knows, and to what several nodes share.
#pragma once

#include <string_view>

#include "core/model/text.hpp"

namespace torchmake {

/// Those of /proc/cpuinfo's flags that a compiler can be told of.
Strings compiler_features(const Strings& flags);

/// The flags that allow these features and no others. Empty for a kind of processor that is not known.
Strings processor_flags(std::string_view cpu, const Strings& features);

/// The command with `flags` in place of -march=native and -mcpu=native, also where nvcc is to pass them on. It is
/// unchanged if `flags` is empty.
Strings without_native(const Strings& command, const Strings& flags);

}  // namespace torchmake
