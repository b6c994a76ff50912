#pragma once

#include <filesystem>

#include "core/model/binary.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// Reads an ELF file, an archive of them, a fatbin or a wheel, and runs none of it.
/// Throws InputError if it is something else, cut short or damaged.
Binary read_binary(const std::filesystem::path& path);

/// The names in an archive's index, or those that a shared library exports. None for any other file.
Strings defined_symbols(const std::filesystem::path& library);

/// A compiler's flags that make the linker read a few members from all over an archive. Reading all of one as large as
/// MAGMA would take a minute.
Strings flags_to_pull_members(const std::filesystem::path& archive);

}  // namespace torchmake
