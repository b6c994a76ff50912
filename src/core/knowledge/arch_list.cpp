#include "core/knowledge/arch_list.hpp"

#include <re2/re2.h>

#include "core/knowledge/gpus.hpp"
#include "core/knowledge/tables.hpp"

namespace torchmake {
namespace {

bool is_arch_name(std::string_view entry) { return row_with(tables().named_archs, "name", entry) != nullptr; }

bool source_accepts(std::string_view entry) {
  static const LazyRE2 k_entry = {R"(\d+\.\d[af]?(\(\d+\.\d\))?|Auto|Common|All|Fermi)"};
  if (entry.ends_with("+PTX")) entry.remove_suffix(4);
  return is_arch_name(entry) || RE2::FullMatch(std::string(entry), *k_entry);
}

bool extension_accepts(const std::string& entry) {
  // No release is known to take the suffix f, but a later one may.
  static const LazyRE2 k_entry = {R"(\d+\.\d[af]?(\+PTX)?|native)"};
  return is_arch_name(entry) || RE2::FullMatch(entry, *k_entry);
}

std::string first_release_for(const Arch& arch, ArchParser parser) {
  if (parser == ArchParser::extension) {
    const Row* row = gpu_row(arch);
    if (arch.suffix == 'f') return "2.15";
    return row != nullptr ? row->text("extension_from") : "";
  }
  if (parser == ArchParser::either) return "";
  if (arch.suffix == 'f') return "2.9";
  if (arch.major >= 10) return "2.6";
  return arch.suffix == 'a' ? "2.4" : "";
}

}  // namespace

std::string rejected_arch_entry(std::string_view list, ArchParser parser) {
  for (const auto& entry : split(list, " \t;")) {
    if (parser != ArchParser::extension && source_accepts(entry)) continue;
    if (parser != ArchParser::source && extension_accepts(entry)) continue;
    return entry;
  }
  return "";
}

std::string first_torch_accepting(const Archs& archs, ArchParser parser) {
  std::string latest;
  for (const auto& arch : archs) {
    const auto release = first_release_for(arch, parser);
    if (latest.empty() || std::is_gt(compare_versions(release, latest))) latest = release;
  }
  return latest;
}

}  // namespace torchmake
