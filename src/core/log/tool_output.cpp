#include "core/log/tool_output.hpp"

#include <re2/re2.h>

#include "core/log/paste_facts.hpp"
#include "core/model/text.hpp"

namespace torchmake {

Facts tool_output_facts(std::string_view output) {
  PasteFacts reader;
  std::size_t number = 0;
  for (const auto& line : split(output, "\r\n")) reader.read(trim(line), ++number);
  return reader.facts();
}

std::optional<std::string> build_variable(std::string_view name, std::string_view value) {
  static const LazyRE2 k_affects_build = {
      "(?:USE|NO|BUILD|CMAKE|CUDA|CUDNN|NCCL|NVCC|TORCH|PYTORCH|ROCM|ROCR|HIP|MAGMA|FLASH_ATTN|FLASH_ATTENTION)_\\w+|"
      "FORCE_(?:ONLY_)?(?:CUDA|CPU)|CUDA(?:CXX|HOSTCXX|ARCHS|FLAGS)|CC|CXX|(?:C|CXX|CPP|LD)FLAGS|MAX_JOBS|BLAS|DEBUG|"
      "REL_WITH_DEB_INFO|_GLIBCXX_USE_CXX11_ABI|CPATH|(?:LD_)?LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|VIRTUAL_ENV|"
      "CONDA_PREFIX"};
  static const LazyRE2 k_secret_name = {"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|KEY|PROXY|_PAT$"};
  static const LazyRE2 k_secret_value = {R"((?i)(?:token|secret|password|key)\w*=|://[^/\s]*@)"};
  static const LazyRE2 k_switch = {"(?:USE|NO|BUILD)_.*"};
  static const LazyRE2 k_on = {"(?i)on|true|yes|y"};
  static const LazyRE2 k_off = {"(?i)off|false|no|n"};
  if (!RE2::FullMatch(name, *k_affects_build) || RE2::PartialMatch(name, *k_secret_name) ||
      RE2::PartialMatch(value, *k_secret_value)) {
    return std::nullopt;
  }
  if (RE2::FullMatch(name, *k_switch) && RE2::FullMatch(value, *k_on)) return "1";
  if (RE2::FullMatch(name, *k_switch) && RE2::FullMatch(value, *k_off)) return "0";
  return std::string(value);
}

Archs gencode_archs(std::string_view flags) {
  static const LazyRE2 k_flag = {
      R"((?:code[= ]|-arch[= ]|-gpu-architecture[= ])[\\"'\[]*((?:(?:sm|compute)_\d+[af]?,?)+))"};
  re2::StringPiece rest = flags;
  std::string entries;
  for (std::string targets; RE2::FindAndConsume(&rest, *k_flag, &targets);) {
    for (const auto& target : split(targets, ",")) {
      if (Arch::parse(target)) entries += target + (target.starts_with("compute") ? "+PTX;" : ";");
    }
  }
  return parse_archs(entries).value_or(Archs{});
}

Archs listed_archs(std::string_view output) {
  static const LazyRE2 k_listed = {R"((?m)(?:^|')(sm_\d+)(?:$|'))"};
  re2::StringPiece rest = output;
  Strings entries;
  for (std::string entry; RE2::FindAndConsume(&rest, *k_listed, &entry);) entries.push_back(entry);
  return parse_archs(join(entries, ";")).value_or(Archs{});
}

std::string called_linker(std::string_view output) {
  // GCC shows collect2's command first, and then that of the linker which collect2 calls.
  static const LazyRE2 k_call = {R"re((?m)^ ?"?(/[^"\n]*?)"? (?:-.*)?--version)re"};
  re2::StringPiece rest = output;
  std::string linker;
  for (std::string program; RE2::FindAndConsume(&rest, *k_call, &program);) {
    if (!program.ends_with("/collect2")) linker = program;
  }
  return linker;
}

std::vector<Gpu> queried_gpus(std::string_view output) {
  static const LazyRE2 k_capability = {R"(\d\d?\.\d)"};
  static const LazyRE2 k_driver = {R"(\d{3,}(?:\.\d+)+)"};
  std::vector<Gpu> gpus;
  for (const auto& row : split(output, "\r\n")) {
    const Strings cells = split(row, ",");
    if (cells.size() < 2) continue;
    Gpu& gpu = gpus.emplace_back(Gpu{.name = std::string(trim(cells.front()))});
    // Cells are recognised by their format, because any cell may read "[N/A]".
    for (const auto& padded : cells) {
      const std::string_view cell = trim(padded);
      if (RE2::FullMatch(cell, *k_capability)) gpu.capability = cell;
      if (RE2::FullMatch(cell, *k_driver)) gpu.driver = cell;
      if (cell.starts_with("GPU-")) gpu.uuid = cell;
    }
  }
  return gpus;
}

}  // namespace torchmake
