#pragma once

#include <filesystem>

#include "core/model/binary.hpp"

namespace torchmake {

/// Reads an ELF file, an archive of them, a fatbin or a wheel, and runs none of it.
/// Throws InputError if it is something else, cut short or damaged.
Binary read_binary(const std::filesystem::path& path);

}  // namespace torchmake
