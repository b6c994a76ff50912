#pragma once

#include <string_view>

#include "host/binary/binary.hpp"
#include "host/binary/extent.hpp"

namespace torchmake {

inline constexpr std::string_view k_fatbin_magic = "\x50\xed\x55\xba";

/// Adds the GPU code of the fatbins that fill `section`.
void read_fatbins(const Extent& section, Binary& binary);

}  // namespace torchmake
