#include "workflow/configure/lean.hpp"

#include <fmt/core.h>

#include "core/knowledge/rows.hpp"

namespace torchmake {
namespace {

constexpr const char* k_lean_data = "data/build/lean.toml";
constexpr const char* k_cmake_hook = "CMAKE_PROJECT_Torch_INCLUDE";

/// Named for what it leaves out, so that another choice reconfigures the tree.
fs::path variant_file(const Setup& setup, const Row& variant) {
  return setup.project.state() / fmt::format("without-{}.cmake", variant.text("flag"));
}

void set_for_build(Setup& setup, const std::string& name, const std::string& value) {
  setup.variables[name] = setup.environment[name] = value;
  setup.facts.set("env." + name, value, "--lean");
}

}  // namespace

void make_lean(const BuildRequest& request, Setup& setup) {
  Strings left_out;
  for (const auto& part : setup.project.is_pytorch() ? embedded_rows(k_lean_data, "part") : Rows{}) {
    if (setup.variables.contains(part.text("variable"))) continue;
    if (part.has("on") && !setup.facts.is("cpu.arch", part.text("on"))) continue;
    set_for_build(setup, part.text("variable"), "0");
    left_out.push_back(part.text("what"));
  }
  // A wheel, or a build for another node, may run on a better processor than this one.
  const bool runs_here = request.nodes.empty() && request.mode != Mode::wheel;
  if (setup.project.is_pytorch() && runs_here && setup.facts.is("cpu.arch", "x86_64") &&
      !setup.variables.contains(k_cmake_hook)) {
    const Strings flags = split(setup.facts.text("cpu.features"), " ");
    for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
      if (flags.empty() || contains(flags, variant.text("flag"))) continue;
      set_for_build(setup, k_cmake_hook, variant_file(setup, variant));
      left_out.push_back(variant.text("what"));
      break;
    }
  }
  setup.speedups.explained.push_back(
      {"lean", left_out.empty() ? "nothing to leave out" : "without " + join(left_out, "; "), "--lean"});
}

void write_lean_files(const Setup& setup) {
  const auto hook = setup.variables.find(k_cmake_hook);
  if (hook == setup.variables.end()) return;
  for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
    if (hook->second != variant_file(setup, variant)) continue;
    std::string text;
    for (const auto& probe : variant.list("probes")) text += fmt::format("set({} \"\" CACHE INTERNAL \"\")\n", probe);
    write_file(hook->second, text);
  }
}

}  // namespace torchmake
