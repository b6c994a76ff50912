// Decides whether a binary loads and runs on a given GPU or machine. For each fatbin, the driver picks a cubin that the
// GPU runs, or else PTX that it can compile. With neither, a kernel launch fails with "no kernel image is available".
#include "core/check/binary.hpp"

#include <fmt/core.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/rows.hpp"

namespace torchmake {
namespace {

// The driver takes the newest code that runs on the GPU.

std::optional<Arch> best_cubin(const Binary& binary, const Archs& archs, const Arch& gpu) {
  const std::string cuda = binary.needs.contains("cuda") ? binary.needs.at("cuda") : "";
  const auto found =
      std::find_if(archs.rbegin(), archs.rend(), [&](const Arch& code) { return cubin_runs_on(code, gpu, cuda); });
  return found == archs.rend() ? std::nullopt : std::optional(*found);
}

std::optional<Arch> best_ptx(const Archs& archs, const Arch& gpu) {
  const auto found =
      std::find_if(archs.rbegin(), archs.rend(), [&](const Arch& code) { return ptx_runs_on(code, gpu); });
  return found == archs.rend() ? std::nullopt : std::optional(*found);
}

std::string why_nothing_runs(const Binary& binary, const Arch& gpu) {
  const std::string cubins = binary.cubin.empty()
                                 ? "it has no cubin"
                                 : fmt::format("no cubin ({}) runs on {}", arch_list(binary.cubin), gpu.text());
  if (binary.ptx.empty()) return cubins + ", and it has no PTX";
  const bool is_newer = Arch{binary.ptx.front().major, binary.ptx.front().minor} > gpu;
  return fmt::format("{}, and its PTX ({}) is for {}", cubins, arch_list(binary.ptx),
                     is_newer ? "newer GPUs" : "one architecture only");
}

/// Libraries often compile some files for a single architecture, so missing code does not change the verdict.
std::string missing_code(const Binary& binary, const Arch& gpu, bool is_native) {
  std::size_t all = 0;
  std::size_t compiled_at_load = 0;
  std::size_t unserved = 0;
  for (const auto& [code, count] : binary.fatbins) {
    all += count;
    if (best_cubin(binary, code.cubin, gpu)) continue;
    (best_ptx(code.ptx, gpu) ? compiled_at_load : unserved) += count;
  }
  std::string text;
  if (is_native && compiled_at_load > 0)
    text += fmt::format("; {} of its {} fatbins need PTX compilation", compiled_at_load, all);
  if (unserved > 0) {
    text += fmt::format("; {} of its {} fatbins have no code for this GPU, and their kernels fail if launched",
                        unserved, all);
  }
  return text;
}

GpuVerdict judge_code(const Binary& binary, const Arch& gpu) {
  if (const auto cubin = best_cubin(binary, binary.cubin, gpu)) {
    return {gpu, Runs::natively,
            fmt::format("it has a cubin for {}{}", cubin->text(), missing_code(binary, gpu, true))};
  }
  if (const auto ptx = best_ptx(binary.ptx, gpu)) {
    return {gpu, Runs::after_ptx_compilation,
            fmt::format("no cubin runs on {}, so the driver compiles the PTX for {} at first use, which needs a driver "
                        "as new as the toolkit that made it{}",
                        gpu.text(), ptx->text(), missing_code(binary, gpu, false))};
  }
  if (!binary.fatbins.empty()) return {gpu, Runs::never, why_nothing_runs(binary, gpu)};
  return {gpu, Runs::without_gpu_code,
          binary.lto.empty() ? "it holds no cubin and no PTX" : "it holds only code that nvcc has yet to link"};
}

/// The libraries that a wheel bundles in NAME.libs/ often support more GPUs than the wheel's own kernels do.
GpuVerdict judge_wheel(const Binary& wheel, const Arch& gpu) {
  Binary own;
  Strings unserved;
  for (const Binary& member : wheel.members) {
    if (!contains(member.name, ".libs/")) own.absorb(member);
    if (judge_code(member, gpu).runs == Runs::never) unserved.push_back(member.name);
  }
  GpuVerdict verdict = judge_code(own.fatbins.empty() ? wheel : own, gpu);
  if (!unserved.empty()) verdict.reason += fmt::format("; there is no code for this GPU in {}", join(unserved, ", "));
  return verdict;
}

RuntimeFit version_fit(const char* library, const std::string& needs, const std::optional<std::string>& has) {
  RuntimeFit fit{library, needs, has.value_or("")};
  // Compare every part, so that 3.4.30 is newer than 3.4.
  const auto needed = Version::parse(needs);
  if (const auto present = Version::parse(fit.has); needed && present) fit.fits = present->parts >= needed->parts;
  return fit;
}

}  // namespace

GpuVerdict judge_binary(const Binary& binary, const Arch& gpu) {
  return binary.members.empty() ? judge_code(binary, gpu) : judge_wheel(binary, gpu);
}

std::optional<LinkerNeed> oldest_linker(const Binary& binary) {
  static const Rows k_features = embedded_rows("data/facts/linker.toml");
  std::optional<LinkerNeed> need;
  for (const Row& row : k_features) {
    if (!binary.linker_features.contains(row.text("feature"))) continue;
    if (!need || Version::parse(row.text("binutils")) > Version::parse(need->binutils)) {
      need = {row.text("binutils"), row.text("reason")};
    }
  }
  return need;
}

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
