#include <fmt/core.h>

#include "core/knowledge/problem.hpp"
#include "core/knowledge/rows.hpp"
#include "workflow/configure/steps.hpp"

namespace torchmake {
namespace {

constexpr const char* k_lean_data = "data/build/lean.toml";
/// CMake includes the file in such a variable after project(). The project's name is `torch` from PyTorch 2.14.
constexpr std::array<const char*, 2> k_cmake_hooks = {"CMAKE_PROJECT_Torch_INCLUDE", "CMAKE_PROJECT_torch_INCLUDE"};

/// The file's name says what it leaves out, so that another choice reconfigures the tree.
fs::path variant_file(const BuildConfig& config, const Row& variant) {
  return config.tree().state / fmt::format("without-{}.cmake", variant.text("flag"));
}

bool has_own_hook(const BuildVariables& variables) {
  return std::ranges::any_of(k_cmake_hooks, [&](const char* hook) {
    return variables.value(hook) || contains(variables.value("CMAKE_ARGS").value_or(""), hook);
  });
}

void include_after_project(const fs::path& file, BuildConfig& config) {
  config.lean_file = file;
  for (const char* hook : k_cmake_hooks) {
    if (config.project.kind != BuildKind::scikit_build) {
      config.variables.choose(hook, file);
      continue;
    }
    // With this backend, no script passes the environment on to CMake.
    const std::string option = shell_quote(fmt::format("-D{}={}", hook, file.string()));
    const auto others = config.variables.value("CMAKE_ARGS");
    config.variables.choose("CMAKE_ARGS", others ? fmt::format("{} {}", *others, option) : option);
  }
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
      !has_own_hook(config.variables)) {
    const Strings flags = split(config.facts.text("cpu.features"), " ");
    for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
      if (flags.empty() || contains(flags, variant.text("flag"))) continue;
      include_after_project(variant_file(config, variant), config);
      left_out.push_back(variant.text("what"));
      break;
    }
  }
  config.decisions.push_back(
      {"lean", left_out.empty() ? "nothing to leave out" : "without " + join(left_out, "; "), "--lean"});
}

void write_lean_files(const BuildConfig& config) {
  if (config.lean_file.empty()) return;
  for (const auto& variant : embedded_rows(k_lean_data, "variant")) {
    if (config.lean_file != variant_file(config, variant)) continue;
    std::string text;
    for (const auto& probe : variant.list("probes")) text += fmt::format("set({} \"\" CACHE INTERNAL \"\")\n", probe);
    write_file(config.lean_file, text);
  }
}

}  // namespace torchmake
