#include "core/report/binary.hpp"

#include <fmt/format.h>

#include "core/report/text.hpp"

namespace torchmake {
namespace {

// In the order of Runs.
constexpr std::array k_verdict_words = {"runs", "runs after PTX compilation", "will not run", "no GPU code"};

const char* verdict_words(const GpuVerdict& verdict) {
  return k_verdict_words.at(static_cast<std::size_t>(verdict.runs));
}

Strings arch_texts(const Archs& archs) { return split(arch_list(archs), ";"); }

/// Every need, under its name in JSON.
std::map<std::string, std::string> all_needs(const Binary& binary) {
  auto needs = binary.needs;
  if (!binary.string_abis.empty())
    needs["cxx11_abi"] = binary.string_abis.size() > 1 ? "both" : *binary.string_abis.begin();
  if (const auto linker = oldest_linker(binary)) needs["binutils"] = linker->binutils;
  return needs;
}

}  // namespace

std::string binary_text(const Binary& binary, const std::vector<GpuVerdict>& verdicts) {
  std::string text =
      printable(fmt::format("{}: {}{}{}", binary.name, binary.kind, binary.processors.empty() ? "" : " for ",
                            fmt::join(binary.processors, " and "))) +
      '\n';
  const auto row = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {:<14} {}\n", label, printable(value));
  };
  const auto needs = all_needs(binary);
  const auto need = [&](std::string_view label, const char* key, std::string_view before, std::string_view after) {
    if (needs.contains(key)) row(label, fmt::format("{}{}{}", before, needs.at(key), after));
  };
  row("cubin", binary.cubin.empty() ? "none" : join(arch_texts(binary.cubin), " "));
  row("PTX", binary.ptx.empty() ? "none" : join(arch_texts(binary.ptx), " "));
  row("LTO", join(arch_texts(binary.lto), " "));
  need("PTX version", "ptx", "", "");
  need("CUDA runtime", "cuda", "", "");
  need("glibc", "glibc", "", " or later");
  need("libstdc++", "glibcxx", "GLIBCXX_", " or later");
  need("C++ runtime", "cxxabi", "CXXABI_", " or later");
  need("C++ ABI", "cxx11_abi", "_GLIBCXX_USE_CXX11_ABI=", "");
  if (const auto linker = oldest_linker(binary))
    need("linker", "binutils", "binutils ", " or later, for " + linker->reason);
  row("libraries", join(binary.libraries, " "));
  for (const auto& compiler : binary.compilers) row("made by", compiler);
  for (const auto& member : binary.members) {
    row("holds", member.cubin.empty() ? member.name
                                      : fmt::format("{} (cubin {})", member.name, join(arch_texts(member.cubin), " ")));
  }
  for (const auto& name : binary.unread) row("not read", name);
  for (const auto& verdict : verdicts) {
    row("on " + verdict.gpu.text(), fmt::format("{}: {}", verdict_words(verdict), verdict.reason));
  }
  return text;
}

Json binary_json(const Binary& binary, const std::vector<GpuVerdict>& verdicts) {
  Json file = {{"path", binary.name},
               {"kind", binary.kind},
               {"processors", binary.processors},
               {"cubin", arch_texts(binary.cubin)},
               {"ptx", arch_texts(binary.ptx)},
               {"lto", arch_texts(binary.lto)},
               {"needs", all_needs(binary)},
               {"libraries", binary.libraries},
               {"compilers", binary.compilers},
               {"unread", binary.unread}};
  for (const auto& member : binary.members) file["members"].push_back(binary_json(member, {}));
  for (const auto& verdict : verdicts) {
    file["verdicts"].push_back(
        {{"gpu", verdict.gpu.text()}, {"verdict", verdict_words(verdict)}, {"reason", verdict.reason}});
  }
  return file;
}

}  // namespace torchmake
