// Architecture lists and GPUs' names, as typed in flags and variables, or printed by nvcc.
#include <algorithm>

#include "core/knowledge/gpus.hpp"
#include "core/log/tool_output.hpp"
#include "properties.hpp"

namespace torchmake {
namespace {

void require_canonical(const Archs& archs) {
  const std::string list = arch_list(archs);
  const auto without_ptx = [](const Arch& arch) { return Arch{arch.major, arch.minor, arch.suffix}; };
  require(std::ranges::adjacent_find(archs, std::ranges::greater_equal(), without_ptx) == archs.end(), list);
  require(parse_archs(list) == archs, list);
  require(rejected_arch_entry(list, ArchParser::either).empty(), list);
  require(serves(archs, archs), list);
  for (const Arch& arch : archs) require(Arch::parse("sm_" + arch.code()) == without_ptx(arch), list);
}

}  // namespace

void fuzz(std::string_view input) {
  const auto plain = parse_archs(input);
  const auto named = parse_named_archs(input);
  require(plain ? named == plain : contains(input, plain.error()), input);
  if (named) require_canonical(*named);
  require_canonical(gencode_archs(input));
  require_canonical(listed_archs(input));
  for (const auto parser : {ArchParser::source, ArchParser::extension}) {
    require(contains(input, rejected_arch_entry(input, parser)), input);
  }
  const Archs resolved = resolve_archs(input);
  require_canonical(resolved);
  require(!named || resolved == *named, input);
}

}  // namespace torchmake
