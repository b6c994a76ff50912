#include "core/check/node.hpp"

#include "core/check/binary.hpp"
#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"

namespace torchmake {
namespace {

RuntimeFit version_fit(const char* library, const std::string& needs, const std::optional<std::string>& has) {
  RuntimeFit fit{library, needs, has.value_or("")};
  // Compared in full: here 3.4.30 is above 3.4.
  const auto needed = Version::parse(needs);
  if (const auto present = Version::parse(fit.has); needed && present) fit.fits = present->parts >= needed->parts;
  return fit;
}

}  // namespace

std::string node_name(const Facts& node) { return node.get("node.name").value_or("the node"); }

std::vector<RuntimeFit> runtime_fits(const Binary& binary, const Facts& node) {
  std::vector<RuntimeFit> fits;
  for (const auto& [library, fact] :
       {std::pair("glibc", "glibc.version"), {"GLIBCXX", "libstdcxx.glibcxx"}, {"CXXABI", "libstdcxx.cxxabi"}}) {
    const auto need = binary.needs.find(lower_case(library));
    if (need != binary.needs.end()) fits.push_back(version_fit(library, need->second, node.get(fact)));
  }
  return fits;
}

RuntimeFit driver_fit(const Binary& binary, const Version& toolkit, const Facts& node) {
  const Facts derived = derive_facts(node);
  const bool needs_ptx = std::ranges::any_of(gpu_archs(derived), [&](const Arch& gpu) {
    return judge_binary(binary, gpu).runs == Runs::after_ptx_compilation;
  });
  // Minor releases have been compatible since CUDA 11.
  const std::string needs = needs_ptx || toolkit.part(0) < 11 ? toolkit.text(2) : toolkit.text(1) + ".0";
  return version_fit("CUDA", needs, derived.get("driver.cuda"));
}

}  // namespace torchmake
