#pragma once

#include <filesystem>

#include "core/model/binary.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// Reads an ELF file, a static archive, a fatbin or a wheel, without running any of its code. Throws InputError if the
/// file has another format, or is truncated or damaged.
Binary read_binary(const std::filesystem::path& path);

/// The symbols in an archive's index, or the symbols that a shared library exports. Empty for any other file.
Strings defined_symbols(const std::filesystem::path& library);

/// Compiler flags that make the linker pull in a few members, spread over an archive. Linking all the members of an
/// archive as large as MAGMA would take a minute.
Strings flags_to_pull_members(const std::filesystem::path& archive);

}  // namespace torchmake
