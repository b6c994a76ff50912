#pragma once

#include <optional>
#include <string_view>

#include "host/binary/binary.hpp"
#include "host/binary/extent.hpp"

namespace torchmake {

inline constexpr std::string_view k_elf_magic = "\177ELF";
inline constexpr std::string_view k_archive_magic = "!<arch>\n";

/// Reads a whole file that starts with either magic. Nothing for a bare cubin, which is ELF but no host's code.
std::optional<Binary> read_elf_or_archive(const Extent& file);

}  // namespace torchmake
