#include "binary/symbols.hpp"

#include <gelf.h>

#include <cstdio>
#include <memory>

#include "sys/files.hpp"

namespace torchmake {
namespace {

void add_exported(Elf* elf, Strings& names) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && symbol.st_shndx != SHN_UNDEF) names.emplace_back(name);
    }
  }
}

}  // namespace

Strings defined_symbols(const fs::path& library) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      is_file(library) ? std::fopen(library.c_str(), "rb") : nullptr, std::fclose);
  if (!file) return {};
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fileno(file.get()), ELF_C_READ, nullptr), elf_end);
  Strings names;
  if (elf_kind(elf.get()) == ELF_K_ELF) add_exported(elf.get(), names);
  std::size_t count = 0;
  const Elf_Arsym* index = elf_getarsym(elf.get(), &count);
  for (std::size_t i = 0; index != nullptr && i < count && index[i].as_name != nullptr; ++i)
    names.emplace_back(index[i].as_name);
  return names;
}

Strings flags_to_pull_members(const fs::path& archive) {
  constexpr std::size_t k_samples = 8;
  const Strings symbols = defined_symbols(archive);
  Strings flags;
  for (std::size_t i = 0; i < symbols.size(); i += (symbols.size() + k_samples - 1) / k_samples)
    flags.push_back("-Wl,-u," + symbols[i]);
  return flags;
}

}  // namespace torchmake
