#include <fmt/core.h>

#include "core/check/binary.hpp"
#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "workflow/verify/contents.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {
namespace {

/// `problem` gives the advice, and `key` is its fact for what the node has.
void add_fit(Verification& verification, const RuntimeFit& fit, const Facts& node, const char* problem,
             const std::string& key, Facts facts) {
  const std::string name = fmt::format("{} on {}", fit.library == "CUDA" ? "the driver" : fit.library, node_name(node));
  const std::string needs = fmt::format("{}{}", fit.library == "CUDA" ? "CUDA " : "", fit.needs);
  if (!fit.fits) {
    return verification.tests.push_back(
        {name, TestState::not_tried, fmt::format("it needs {}, and what is there is not known", needs)});
  }
  const std::string detail = fmt::format("it needs {}, and has {}", needs, fit.has);
  verification.tests.push_back({name, *fit.fits ? TestState::passed : TestState::failed, detail});
  if (*fit.fits) return;
  facts.set(key, fit.has, node_name(node));
  Finding finding = make_finding(builtin_problem(problem), facts, Confidence::certain);

  finding.summary = fmt::format("{} is too old for what was built: {}", name, detail);
  verification.findings.push_back(finding);
}

void check_node_gpus(Verification& verification, const Binary& binary, const Facts& node, const Facts& facts) {
  for (const Arch& gpu : gpu_archs(derive_facts(node))) {
    const GpuVerdict verdict = judge_binary(binary, gpu);
    const bool runs = verdict.runs != Runs::never;
    verification.tests.push_back({fmt::format("GPU {} on {}", gpu.text(), node_name(node)),
                                  runs ? TestState::passed : TestState::failed, verdict.reason});
    if (runs) continue;
    Facts unserved;
    unserved.set("node.archs.missing", gpu.text(), node_name(node));
    verification.findings.push_back(
        make_finding(builtin_problem("node-gpu-not-served"), unserved, Confidence::certain));
  }
  if (const auto toolkit = facts.version("cuda.version")) {
    add_fit(verification, driver_fit(binary, *toolkit, node), node, "node-driver-too-old", "node.driver", facts);
  }
}

}  // namespace

void check_against_nodes(Verification& verification, const Strings& files, const std::vector<Facts>& nodes,
                         const Facts& facts) {
  if (nodes.empty()) return;
  const auto [all, faults] = contents_of(files);
  for (const auto& fault : faults) verification.tests.push_back({"its fit to the nodes", TestState::not_tried, fault});
  for (const auto& node : nodes) {
    if (!all.fatbins.empty()) check_node_gpus(verification, all, node, facts);
    for (const RuntimeFit& fit : runtime_fits(all, node)) {
      const bool is_glibc = fit.library == "glibc";
      add_fit(verification, fit, node, is_glibc ? "node-glibc-too-old" : "node-libstdcxx-too-old",
              is_glibc ? "node.glibc" : "node.libstdcxx", facts);
    }
  }
}

}  // namespace torchmake
