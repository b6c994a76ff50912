#include <gelf.h>

#include <cstdio>
#include <memory>

#include "host/binary/binary.hpp"
#include "host/binary/shared_object.hpp"
#include "sys/files.hpp"

namespace torchmake {

Strings defined_symbols(const fs::path& library) {
  if (const auto object = SharedObject::open(library)) return object->defined();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      is_file(library) ? std::fopen(library.c_str(), "rb") : nullptr, std::fclose);
  if (!file) return {};
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fileno(file.get()), ELF_C_READ, nullptr), elf_end);
  Strings names;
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
