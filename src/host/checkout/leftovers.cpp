#include <elf.h>
#include <re2/re2.h>

#include <cstring>
#include <fstream>

#include "host/checkout/checkout.hpp"

namespace torchmake {
namespace {

/// The section table is written last, so a truncated object file lacks it.
bool is_cut_short(const fs::path& object) {
  std::error_code unreadable;
  const std::uintmax_t size = fs::file_size(object, unreadable);
  if (unreadable) return false;
  if (size < sizeof(Elf64_Ehdr)) return true;
  Elf64_Ehdr header{};
  std::ifstream(object, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  const bool is_readable = std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                           header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB;
  return is_readable && header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize > size;
}

/// Considers only the objects that Ninja logged as finished, because Ninja recompiles the others anyway.
std::string first_damaged_object(const fs::path& build) {
  constexpr std::size_t k_output_field = 3;
  const auto logged_at = changed_at(build / ".ninja_log");
  for (const auto& line : split(read_file(build / ".ninja_log").value_or(""), "\n")) {
    const Strings fields = split(line, "\t");
    if (fields.size() <= k_output_field || !fields[k_output_field].ends_with(".o")) continue;
    const fs::path object = build / fields[k_output_field];
    if (is_cut_short(object) && changed_at(object) <= logged_at) return fields[k_output_field];
  }
  return "";
}

/// Considers only the libraries in build.ninja, because the cache also lists libraries that are never used.
std::string first_lost_library(const fs::path& build) {
  static const LazyRE2 k_library = {R"((?m)^\w+:FILEPATH=(/[^\r\n;]*\.(?:a|so[.\d]*))\r?$)", RE2::Latin1};
  const std::string cache = project_file(build / "CMakeCache.txt");
  std::optional<std::string> graph;
  re2::StringPiece rest = cache;
  for (std::string library; RE2::FindAndConsume(&rest, *k_library, &library);) {
    if (is_file(library) || library.starts_with((build / "").string())) continue;
    if (!graph) graph = read_file(build / "build.ninja").value_or("");
    if (contains(*graph, replace_all(library, " ", "$ "))) return library;
  }
  return "";
}

}  // namespace

Facts probe_leftovers(const fs::path& root) {
  Facts facts;
  facts.set("tree.damaged_object", first_damaged_object(root / "build"), "build/.ninja_log");
  facts.set("tree.lost_library", first_lost_library(root / "build"), "build/CMakeCache.txt");
  return facts;
}

}  // namespace torchmake
