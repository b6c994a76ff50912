#include <fmt/core.h>

#include "core/model/error.hpp"
#include "host/machine/probes.hpp"
#include "supply/toolchain/supplier.hpp"

namespace torchmake {
namespace {

TriedTool try_cmake(const ToolNeed& need, const fs::path& program, std::string_view label_prefix) {
  const ProbeRequest request{.environment = need.environment};
  const std::string version = first_match(run_probe(request, {program, "--version"}).out, R"(version (\d+(?:\.\d+)+))");
  if (!need.allows(version)) return tl::unexpected(version.empty() ? "it does not run" : "its version is " + version);
  const TemporaryFolder scratch;
  write_file(scratch.path() / "trial.cmake", "include(CMakeParseArguments)\n");
  const Output output = run_probe(request, {program, "-P", scratch.path() / "trial.cmake"});
  if (!output.ok()) return tl::unexpected(first_match(output.err, "(.+)"));

  // A wrapper goes on PATH, because CMake's own folder may also hold a Python or a compiler that would hide the user's.
  const fs::path folder = toolchain_store() / ".select" / folder_key(program.string());
  write_wrapper(folder / "cmake", {program});
  // scikit-build-core prefers Python's cmake module to the cmake on PATH, unless CMAKE_EXECUTABLE is set.
  return SuppliedTool{fmt::format("{}CMake {} ({})", label_prefix, version, program.string()),
                      {{"PATH", need.prepended("PATH", folder, ":")}, {"CMAKE_EXECUTABLE", folder / "cmake"}}};
}

std::optional<SuppliedTool> find_installed_cmake(const ToolNeed& need) {
  const fs::path in_use = real_path(need.facts.get("cmake.path").value_or("/"));
  for (const auto& program : need.programs("cmake{,3}")) {
    if (real_path(program) == in_use) continue;
    if (auto tool = try_cmake(need, program, "")) return *tool;
  }
  return std::nullopt;
}

/// The oldest major version comes first, because each new one drops support for old projects.
std::vector<ToolchainName> private_cmakes(const ToolNeed& need) {
  std::vector<ToolchainName> names;
  for (const auto& major : toolchain_versions("cmake")) {
    if (need.allows(major)) names.push_back({"cmake", major});
  }
  if (names.empty()) throw SystemError("no CMake of that version is known to be on conda-forge");
  return names;
}

TriedTool set_up_cmake(const ToolNeed& need, const PrivateToolchain& toolchain) {
  return try_cmake(need, toolchain.folder / "bin/cmake", "the private ");
}

}  // namespace

ToolSupplier cmake_supplier() { return {find_installed_cmake, private_cmakes, set_up_cmake}; }

}  // namespace torchmake
