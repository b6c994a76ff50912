#pragma once

#include <gelf.h>

#include <cstdint>

namespace torchmake {

/// Calls `visit(library, version)` for each symbol version that an SHT_GNU_verneed section requires. The section is a
/// linked list of libraries, each with a linked list of versions. Returns false if a list is broken.
template <typename Visit>
bool each_needed_version(Elf_Data* section, const Visit& visit) {
  if (section == nullptr) return false;
  // Limit the entries read, because lists that share their entries would take quadratic time.
  std::size_t entries_left = section->d_size / sizeof(GElf_Vernaux);
  const auto read = [&](auto get, std::uint64_t at, auto& entry) {
    return at < section->d_size && entries_left-- > 0 && get(section, static_cast<int>(at), &entry) != nullptr;
  };
  GElf_Verneed library{.vn_next = 1};
  for (std::uint64_t at = 0; library.vn_next != 0; at += library.vn_next) {
    if (!read(gelf_getverneed, at, library)) return false;
    GElf_Vernaux version{.vna_next = library.vn_cnt};
    for (std::uint64_t next = at + library.vn_aux; version.vna_next != 0; next += version.vna_next) {
      if (!read(gelf_getvernaux, next, version)) return false;
      visit(library, version);
    }
  }
  return true;
}

}  // namespace torchmake
