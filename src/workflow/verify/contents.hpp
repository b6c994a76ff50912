// What a package's compiled files hold, taken together.
#pragma once

#include "core/model/arch.hpp"
#include "core/model/binary.hpp"

namespace torchmake {

struct Contents {
  Binary all;
  Strings faults;  ///< Why each file that adds nothing could not be read.
};

Contents contents_of(const Strings& files);

/// Its cubins and its PTX, as one architecture list.
Archs held_archs(const Binary& binary);

/// Those of the GPUs on which none of its GPU code runs.
Archs unserved_gpus(const Binary& binary, Archs gpus);

}  // namespace torchmake
