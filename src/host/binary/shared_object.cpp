#include "host/binary/shared_object.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <climits>
#include <unordered_set>

#include "host/binary/needed_versions.hpp"

namespace torchmake {
namespace {

/// A section's entries, and the strings that they point at.
struct LinkSection {
  Elf* elf;
  GElf_Shdr header{};
  Elf_Data* data = nullptr;

  std::string_view text(std::size_t offset) const {
    const char* found = elf_strptr(elf, header.sh_link, offset);
    return found != nullptr ? found : "";
  }
  /// Converts an offset to the int that libelf takes. libelf's accessors fail for an offset outside the section.
  static int at(std::uint64_t offset) { return static_cast<int>(std::min<std::uint64_t>(offset, INT_MAX)); }
};

LinkSection link_section(Elf* elf, GElf_Word type) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type)
      return {elf, header, elf_getdata(section, nullptr)};
  }
  return {elf};
}

std::vector<fs::path> search_path(std::string_view list, const fs::path& origin) {
  const Strings folders =
      split(replace_all(replace_all(list, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin.string()), ":");
  return {folders.begin(), folders.end()};
}

}  // namespace

std::unique_ptr<SharedObject> SharedObject::open(const fs::path& file) {
  const int descriptor = is_file(file) ? ::open(file.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return nullptr;
  elf_version(EV_CURRENT);
  auto object = std::make_unique<SharedObject>();
  object->m_elf.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr), elf_end);
  GElf_Ehdr header{};
  // Keep only the memory mapping: a descriptor for each library of an environment would exceed the open-file limit.
  const bool is_elf =
      gelf_getehdr(object->m_elf.get(), &header) != nullptr && elf_cntl(object->m_elf.get(), ELF_C_FDREAD) == 0;
  close(descriptor);
  if (!is_elf) return nullptr;
  object->path = file;
  object->machine = header.e_machine;
  object->read_sections();
  return object;
}

void SharedObject::read_sections() {
  const LinkSection dynamic = link_section(m_elf.get(), SHT_DYNAMIC);
  GElf_Dyn entry{};
  for (int i = 0; gelf_getdyn(dynamic.data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag == DT_NEEDED) needed.emplace_back(dynamic.text(entry.d_un.d_val));
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
      (entry.d_tag == DT_RPATH ? rpath : runpath) = search_path(dynamic.text(entry.d_un.d_val), path.parent_path());
  }

  const LinkSection verneed = link_section(m_elf.get(), SHT_GNU_verneed);
  each_needed_version(verneed.data, [&](const GElf_Verneed& library, const GElf_Vernaux& version) {
    if ((version.vna_flags & VER_FLG_WEAK) == 0)
      versions_needed[std::string(verneed.text(library.vn_file))].emplace_back(verneed.text(version.vna_name));
  });
  const LinkSection verdef = link_section(m_elf.get(), SHT_GNU_verdef);
  GElf_Verdef version{.vd_next = 1};
  for (std::uint64_t at = 0; version.vd_next != 0 && gelf_getverdef(verdef.data, LinkSection::at(at), &version);
       at += version.vd_next) {
    if (GElf_Verdaux name{}; gelf_getverdaux(verdef.data, LinkSection::at(at + version.vd_aux), &name) != nullptr)
      versions_defined.emplace(verdef.text(name.vda_name));
  }
}

template <typename Visit>
void SharedObject::each_symbol(const Visit& visit) const {
  const LinkSection symbols = link_section(m_elf.get(), SHT_DYNSYM);
  GElf_Sym symbol{};
  for (int i = 1; gelf_getsym(symbols.data, i, &symbol) != nullptr; ++i) visit(symbols.text(symbol.st_name), symbol);
}

Strings SharedObject::defined() const {
  Strings names;
  each_symbol([&](std::string_view name, const GElf_Sym& symbol) {
    if (symbol.st_shndx != SHN_UNDEF) names.emplace_back(name);
  });
  return names;
}

SymbolNames SharedObject::undefined() const {
  SymbolNames names;
  each_symbol([&](std::string_view name, const GElf_Sym& symbol) {
    if (symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL) names.emplace(name);
  });
  return names;
}

void SharedObject::erase_defined(SymbolNames& symbols) const {
  if (symbols.empty()) return;
  std::unordered_set<std::string_view> left(symbols.begin(), symbols.end());
  each_symbol([&](std::string_view name, const GElf_Sym& symbol) {
    if (symbol.st_shndx != SHN_UNDEF) left.erase(name);
  });
  symbols = SymbolNames(left.begin(), left.end());
}

}  // namespace torchmake
