// The readers of the file formats that read_binary() accepts.
#pragma once

#include <optional>
#include <string_view>

#include "host/binary/binary.hpp"
#include "host/binary/extent.hpp"

namespace torchmake {

inline constexpr std::string_view k_elf_magic = "\177ELF";
inline constexpr std::string_view k_archive_magic = "!<arch>\n";
inline constexpr std::string_view k_fatbin_magic = "\x50\xed\x55\xba";

/// Reads an ELF file or a static archive. Returns nothing for a bare cubin, which is ELF but has no host code.
std::optional<Binary> read_elf_or_archive(const Extent& file);

/// Adds the GPU code of the fatbins in `section` to `binary`.
void read_fatbins(const Extent& section, Binary& binary);

}  // namespace torchmake
