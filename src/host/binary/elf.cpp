// An ELF file records what it needs from the machine that loads it: libraries by name, and symbol versions such as
// GLIBCXX_3.4.30, which only a libstdc++ at least that new provides. The linker features that it needs are not
// recorded, and have to be inferred from its relocation types and section types.
#include <ar.h>
#include <fmt/core.h>
#include <gelf.h>
#include <re2/re2.h>

#include <cstring>
#include <memory>

#include "host/binary/formats.hpp"
#include "host/binary/needed_versions.hpp"

namespace torchmake {
namespace {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

// Too new for some systems' elf.h.
constexpr GElf_Word k_section_relr = 19;
constexpr GElf_Word k_compressed_zstd = 2;
constexpr GElf_Word k_code_4_gotpcrelx = 43;

// These limits bound memory use, because any number of entries may point at the same long string.
constexpr std::size_t k_longest_elf_string = 4096;
constexpr std::size_t k_most_libraries = 1000;

std::string processor_name(GElf_Half machine) {
  static const std::map<GElf_Half, std::string> k_names = {
      {EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}, {EM_386, "i686"},   {EM_ARM, "arm"},
      {EM_PPC64, "ppc64"},   {EM_S390, "s390x"},      {EM_RISCV, "riscv"}};
  return k_names.contains(machine) ? k_names.at(machine) : fmt::format("ELF machine {}", machine);
}

class ElfReader {
 public:
  ElfReader(Elf* elf, Extent file) : m_elf(elf), m_file(std::move(file)) {}

  std::optional<Binary> read() {
    checked(gelf_getehdr(m_elf, &m_header));
    if (m_header.e_machine == EM_CUDA) return std::nullopt;
    // libelf treats a section table that runs past the end of the file as empty, so check its bounds here.
    m_file.part(m_header.e_shoff, std::uint64_t{m_header.e_shnum} * m_header.e_shentsize, "the table of sections");
    if (elf_nextscn(m_elf, nullptr) == nullptr || elf_getshdrstrndx(m_elf, &m_section_names) != 0) {
      m_file.damaged("it has no table of sections");
    }
    m_binary.kind = m_header.e_type == ET_REL ? "object" : m_header.e_type == ET_DYN ? "shared library" : "program";
    m_binary.processors = {processor_name(m_header.e_machine)};
    for (Elf_Scn* section = elf_nextscn(m_elf, nullptr); section != nullptr; section = elf_nextscn(m_elf, section)) {
      read_section(section);
    }
    return std::move(m_binary);
  }

 private:
  template <typename T>
  T* checked(T* result) const {
    if (result == nullptr) m_file.damaged(elf_errmsg(-1));
    return result;
  }

  std::string_view string_at(std::size_t table, std::size_t offset) const {
    const char* text = checked(elf_strptr(m_elf, table, offset));
    return {text, strnlen(text, k_longest_elf_string)};
  }

  /// Calls `visit` with each entry of a table. `get` is a libelf accessor, which fails after the last entry.
  template <typename Entry, typename Visit>
  void each(Elf_Scn* section, Entry* (*get)(Elf_Data*, int, Entry*), Visit visit) const {
    Elf_Data* data = checked(elf_getdata(section, nullptr));
    Entry entry{};
    for (int i = 0; get(data, i, &entry) != nullptr; ++i) visit(entry);
  }

  void read_section(Elf_Scn* section) {
    GElf_Shdr header{};
    checked(gelf_getshdr(section, &header));
    if (header.sh_type == SHT_NOBITS || header.sh_size == 0) return;
    const std::string_view name = string_at(m_section_names, header.sh_name);
    const Extent bytes = m_file.part(header.sh_offset, header.sh_size, fmt::format("section {}", name));
    m_section_bytes += bytes.size;
    if (m_section_bytes > m_file.size) m_file.damaged("its sections overlap");
    const bool is_object = m_header.e_type == ET_REL;

    // After linking, relocatable GPU code is unused: the driver loads the code that nvlink produced from it.
    if (name == ".nv_fatbin" || (is_object && name == "__nv_relfatbin")) read_fatbins(bytes, m_binary);
    if (name == ".comment") read_comment(bytes);
    if (header.sh_type == SHT_DYNAMIC) read_dynamic(section, header);
    if (header.sh_type == SHT_GNU_verneed) read_versions(section, header);
    if (header.sh_type == (is_object ? SHT_SYMTAB : SHT_DYNSYM)) read_symbols(section, header);
    if (is_object) read_relocations(section, header);
    if (header.sh_type == k_section_relr) m_binary.linker_features.insert("relr");
    if ((header.sh_flags & SHF_COMPRESSED) != 0) {
      const bool zstd = little_endian(bytes.read(0, 4, name), 0, 4) == k_compressed_zstd;
      if (zstd) m_binary.linker_features.insert("zstd-debug");
      m_binary.linker_features.insert(header.sh_addralign > 1 ? "aligned-compressed-debug" : "compressed-debug");
    }
  }

  void read_comment(const Extent& bytes) {
    constexpr std::uint64_t k_longest_comment = 1 << 20;
    for (const auto& line : split(bytes.head(k_longest_comment), std::string_view("\0", 1)))
      m_binary.compilers.insert(line);
  }

  void read_dynamic(Elf_Scn* section, const GElf_Shdr& header) {
    static const LazyRE2 k_runtime = {R"(libcudart(?:[-.]\w+)?\.so\.([\d.]+))"};
    each(section, gelf_getdyn, [&](const GElf_Dyn& entry) {
      if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) m_binary.kind = "program";
      if (entry.d_tag != DT_NEEDED) return;
      if (m_binary.libraries.size() == k_most_libraries) {
        m_file.damaged(fmt::format("it needs more than {} libraries, which is torchmake's limit", k_most_libraries));
      }
      const std::string& library = m_binary.libraries.emplace_back(string_at(header.sh_link, entry.d_un.d_val));
      if (std::string version; RE2::FullMatch(library, *k_runtime, &version)) m_binary.need("cuda", version);
    });
  }

  void read_versions(Elf_Scn* section, const GElf_Shdr& header) {
    static const LazyRE2 k_version = {R"((GLIBC|GLIBCXX|CXXABI)_([\d.]+))"};
    const auto note = [&](const GElf_Verneed&, const GElf_Vernaux& wanted) {
      const std::string_view name = string_at(header.sh_link, wanted.vna_name);
      std::string family;
      std::string version;
      if (RE2::FullMatch(name, *k_version, &family, &version)) m_binary.need(lower_case(family), version);
      if (name == "GLIBC_ABI_DT_RELR") m_binary.need("glibc", "2.36");  // The release that added it.
    };
    if (!each_needed_version(elf_getdata(section, nullptr), note))
      m_file.damaged("its symbol versions run past their section");
  }

  /// std::string is `Ss` in names under libstdc++'s old ABI, and lives in std::__cxx11 under the new.
  void read_symbols(Elf_Scn* section, const GElf_Shdr& header) {
    each(section, gelf_getsym, [&](const GElf_Sym& symbol) {
      if (symbol.st_shndx != SHN_UNDEF) return;
      const std::string_view name = string_at(header.sh_link, symbol.st_name);
      if (contains(name, "St7__cxx11") || contains(name, "B5cxx11")) m_binary.string_abis.insert("1");
      if (name.starts_with("_ZNSs") || name.starts_with("_ZNKSs")) m_binary.string_abis.insert("0");
    });
  }

  void read_relocations(Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type == SHT_RELA && m_header.e_machine == EM_X86_64) {
      each(section, gelf_getrela, [&](const GElf_Rela& entry) {
        const auto type = GELF_R_TYPE(entry.r_info);
        if (type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX) m_binary.linker_features.insert("gotpcrelx");
        if (type == k_code_4_gotpcrelx) m_binary.linker_features.insert("apx-gotpcrelx");
      });
    }
  }

  Elf* m_elf;
  Extent m_file;
  GElf_Ehdr m_header{};
  std::size_t m_section_names = 0;
  std::uint64_t m_section_bytes = 0;
  Binary m_binary;
};

Binary read_archive(Elf* archive, const Extent& file) {
  Binary binary{.kind = "archive"};
  std::uint64_t end = k_archive_magic.size();
  for (Elf_Cmd command = ELF_C_READ; command != ELF_C_NULL && end < file.size;) {
    const ElfHandle member(elf_begin(file.descriptor, command, archive), elf_end);
    const Elf_Arhdr* header = member ? elf_getarhdr(member.get()) : nullptr;
    if (header == nullptr) break;
    // libelf shortens a member that does not fit, so its size is taken from its header.
    const auto start = static_cast<std::uint64_t>(elf_getbase(member.get()));
    const auto size = parse_integer(
        file.read(start - sizeof(ar_hdr) + offsetof(ar_hdr, ar_size), sizeof(ar_hdr::ar_size), "a member"));
    const std::string name = header->ar_name;
    Extent bytes = file.part(start, static_cast<std::uint64_t>(size.value_or(-1)), "member " + name);
    bytes.name = fmt::format("{}({})", file.name, name);
    end = start + bytes.size + bytes.size % 2;

    const auto object = bytes.head(4) == k_elf_magic ? ElfReader(member.get(), bytes).read() : std::nullopt;
    if (object) binary.absorb(*object);
    if (!object && !name.starts_with('/')) binary.unread.push_back(name);  // These hold the index and long names.
    command = elf_next(member.get());
  }
  if (end < file.size) file.damaged(fmt::format("there is no member at byte {}, where one should start", end));
  return binary;
}

/// An archive truncated between two members looks complete, but its index still points at the missing members.
void check_archive_index(Elf* archive, const Extent& file) {
  std::size_t count = 0;
  const Elf_Arsym* index = elf_getarsym(archive, &count);
  for (std::size_t i = 0; index != nullptr && i < count; ++i) file.part(index[i].as_off, sizeof(ar_hdr), "its index");
}

}  // namespace

std::optional<Binary> read_elf_or_archive(const Extent& file) {
  elf_version(EV_CURRENT);
  const ElfHandle elf(elf_begin(file.descriptor, ELF_C_READ, nullptr), elf_end);
  const Elf_Kind kind = elf_kind(elf.get());
  if (kind == ELF_K_NONE) file.damaged("its header is incomplete");
  if (kind == ELF_K_ELF) return ElfReader(elf.get(), file).read();
  Binary archive = read_archive(elf.get(), file);
  check_archive_index(elf.get(), file);
  return archive;
}

}  // namespace torchmake
