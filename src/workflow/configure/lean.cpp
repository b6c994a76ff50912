#include <fmt/core.h>

#include "core/knowledge/problem.hpp"
#include "core/knowledge/rows.hpp"
#include "workflow/configure/steps.hpp"

namespace torchmake {
namespace {

constexpr const char* k_lean_data = "data/build/lean.toml";
constexpr const char* k_cmake_hook = "CMAKE_PROJECT_Torch_INCLUDE";

/// The file's name says what it leaves out, so that another choice reconfigures the tree.
fs::path variant_file(const BuildConfig& config, const Row& variant) {
  return config.tree().state / fmt::format("without-{}.cmake", variant.text("flag"));
}

}  // namespace

void make_lean(const BuildRequest& request, BuildConfig& config) {
  Strings left_out;
  for (const auto& part : config.project.is_pytorch() ? embedded_rows(k_lean_data, "part") : Rows{}) {
    if (config.variables.value(part.text("variable"))) continue;
    if (part.has("on") && !config.facts.is("cpu.arch", part.text("on"))) continue;
    config.variables.choose(part.text("variable"), "0");
    left_out.push_back(part.text("what"));
  }
  // A wheel, or a build for another node, may run on a better processor than this one.
  const bool runs_here = request.nodes.empty() && request.mode != Mode::wheel;
  if (config.project.is_pytorch() && runs_here && config.facts.is("cpu.arch", "x86_64") &&
      !config.variables.value(k_cmake_hook)) {
    const Strings flags = split(config.facts.text("cpu.features"), " ");
    for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
      if (flags.empty() || contains(flags, variant.text("flag"))) continue;
      config.variables.choose(k_cmake_hook, variant_file(config, variant));
      left_out.push_back(variant.text("what"));
      break;
    }
  }
  config.decisions.push_back(
      {"lean", left_out.empty() ? "nothing to leave out" : "without " + join(left_out, "; "), "--lean"});
}

void write_lean_files(const BuildConfig& config) {
  const auto hook = config.variables.value(k_cmake_hook);
  if (!hook) return;
  for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
    if (*hook != variant_file(config, variant)) continue;
    std::string text;
    for (const auto& probe : variant.list("probes")) text += fmt::format("set({} \"\" CACHE INTERNAL \"\")\n", probe);
    write_file(*hook, text);
  }
}

}  // namespace torchmake
