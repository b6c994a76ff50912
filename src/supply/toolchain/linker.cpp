// A compiler looks for `ld` in its own folders before PATH, so a linker is selected by telling the compiler.
#include <fmt/core.h>

#include "host/machine/probes.hpp"
#include "supply/toolchain/supplier.hpp"

namespace torchmake {
namespace {

/// Checks that the build's compiler calls the linker in `folder`, and that it can link a program.
TriedTool try_linker(const ToolNeed& need, const fs::path& folder, std::string_view label_prefix) {
  // COMPILER_PATH is for extensions that are compiled at run time, because those builds ignore LDFLAGS.
  const Variables variables = {{"LDFLAGS", need.prepended("LDFLAGS", "-B" + folder.string(), " ")},
                               {"COMPILER_PATH", need.prepended("COMPILER_PATH", folder, ":")}};
  const ProbeRequest request{.environment = need.environment_with(variables)};
  const Facts tools = probe_tools(request);
  const std::string version = tools.text("linker.version");
  if (!tools.is("linker.id", "bfd") || !need.allows(version)) {
    return tl::unexpected(
        fmt::format("the compiler calls {} {}", tools.get("linker.id").value_or("no linker"), version));
  }
  const TemporaryFolder scratch;
  write_file(scratch.path() / "trial.cpp", "int main() {}\n");
  const Output output =
      capture({{*tools.get("cxx.path"), "trial.cpp"}, request.environment, scratch.path()}, std::chrono::minutes(1));
  if (!output.ok()) return tl::unexpected("a trial link failed: " + first_match(output.err, "(.+)"));
  return SuppliedTool{fmt::format("{}binutils {} ({})", label_prefix, version, folder.string()), variables};
}

std::optional<SuppliedTool> find_installed_linker(const ToolNeed& need) {
  const fs::path in_use = real_path(need.facts.get("linker.path").value_or("/"));
  for (const auto& linker : need.programs("ld")) {
    if (real_path(linker) == in_use) continue;
    if (auto tool = try_linker(need, linker.parent_path(), "")) return *tool;
  }
  return std::nullopt;
}

std::vector<ToolchainName> private_linkers(const ToolNeed&) {
  return {{"binutils", toolchain_versions("binutils").back()}};
}

TriedTool set_up_linker(const ToolNeed& need, const PrivateToolchain& toolchain) {
  const std::string stem = toolchain.folder / "bin" / conda_triple();
  const fs::path folder = toolchain.folder / "use";
  // Without --sysroot=/, this ld would look for the dependencies of shared libraries in conda's sysroot.
  for (const char* name : {"ld", "ld.bfd"}) write_wrapper(folder / name, {stem + "-ld", "--sysroot=/"});
  write_wrapper(folder / "as", {stem + "-as"});
  return try_linker(need, folder, "the private ");
}

}  // namespace

ToolSupplier linker_supplier() { return {find_installed_linker, private_linkers, set_up_linker}; }

}  // namespace torchmake
