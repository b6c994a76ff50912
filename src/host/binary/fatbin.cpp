// nvcc compiles a source file once for each architecture, and packs the results into a "fatbin". The linker
// concatenates the fatbins in one section. Their code may be compressed, but their headers never are, so even a library
// of gigabytes can be listed by reading only the headers.
//
// NVIDIA does not document these headers. The layout here is what nvcc writes, checked against cuobjdump.
#include <fmt/core.h>

#include <algorithm>

#include "host/binary/formats.hpp"

namespace torchmake {
namespace {

// A fatbin:  0 magic, 4 version, 6 header size (2 bytes), 8 size of its entries (8).
// An entry:  0 kind (2), 4 header size (4), 8 payload size (8), 24 minor and 26 major version (2 each),
//            28 architecture (4), 40 flags (8).
constexpr std::uint64_t k_fatbin_header = 16;
constexpr std::uint64_t k_entry_header = 48;
constexpr std::uint64_t k_ptx_entry = 1;
constexpr std::uint64_t k_cubin_entry = 2;
constexpr std::uint64_t k_lto_entry = 8;
constexpr std::uint64_t k_suffix_a = 0x100000;
constexpr std::uint64_t k_suffix_f = 0x200000;

Arch entry_arch(std::string_view header, const Extent& entries) {
  const std::uint64_t code = little_endian(header, 28, 4);
  if (code < 10 || code > 999) entries.damaged(fmt::format("a fatbin names architecture {}", code));
  Arch arch{static_cast<int>(code / 10), static_cast<int>(code % 10)};
  const std::uint64_t flags = little_endian(header, 40, 8);
  if ((flags & k_suffix_a) != 0) arch.suffix = 'a';
  if ((flags & k_suffix_f) != 0) arch.suffix = 'f';
  return arch;
}

Binary read_entries(const Extent& entries) {
  Binary fatbin;
  for (std::uint64_t offset = 0; offset < entries.size;) {
    const std::string header = entries.read(offset, k_entry_header, "a fatbin's entry");
    const std::uint64_t header_size = little_endian(header, 4, 4);
    if (header_size < k_entry_header) entries.damaged("a fatbin's entry has no header");
    offset += header_size + entries.part(offset + header_size, little_endian(header, 8, 8), "GPU code").size;

    Binary entry;
    const std::uint64_t kind = little_endian(header, 0, 2);
    if (kind == k_cubin_entry) entry.cubin = {entry_arch(header, entries)};
    if (kind == k_lto_entry) entry.lto = {entry_arch(header, entries)};
    if (kind == k_ptx_entry) {
      entry.ptx = {entry_arch(header, entries)};
      entry.need("ptx", fmt::format("{}.{}", little_endian(header, 26, 2), little_endian(header, 24, 2)));
    }
    fatbin.absorb(entry);
  }
  if (!fatbin.cubin.empty() || !fatbin.ptx.empty()) fatbin.fatbins[{fatbin.cubin, fatbin.ptx}] = 1;
  return fatbin;
}

}  // namespace

void read_fatbins(const Extent& section, Binary& binary) {
  for (std::uint64_t offset = 0; offset < section.size;) {
    // The linker pads between fatbins with zeros.
    const std::string ahead = section.read(offset, std::min<std::uint64_t>(256, section.size - offset), "a fatbin");
    if (const auto padding = std::min(ahead.find_first_not_of('\0'), ahead.size()); padding > 0) {
      offset += padding;
      continue;
    }
    if (!ahead.starts_with(k_fatbin_magic) || ahead.size() < k_fatbin_header ||
        little_endian(ahead, 6, 2) < k_fatbin_header) {
      section.damaged(fmt::format("there is no fatbin at byte {}, where one should start", section.start + offset));
    }
    offset += little_endian(ahead, 6, 2);
    const Extent entries = section.part(offset, little_endian(ahead, 8, 8), "a fatbin");
    binary.absorb(read_entries(entries));
    offset += entries.size;
  }
}

}  // namespace torchmake
