// A torch from pip installs NVIDIA's libraries and headers as wheels, but no nvcc. conda-forge has nvcc. Build systems
// understand the layout of neither. A private CUDA_HOME is a folder of links to both, laid out as NVIDIA's installer
// would do it. So an extension compiles against the same libraries that torch loads.
#include <fmt/core.h>

#include "core/knowledge/gpus.hpp"
#include "core/knowledge/tables.hpp"
#include "core/log/tool_output.hpp"
#include "core/model/error.hpp"
#include "host/machine/probes.hpp"
#include "supply/toolchain/supplier.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// ATen/cuda/CUDAContext.h includes these.
constexpr std::array k_needed_headers = {"cuda_runtime_api.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"};

/// The CUDA version of the installed torch. Unset when PyTorch itself is being built.
std::optional<Version> torch_toolkit(const ToolNeed& need) {
  return need.facts.is("project.kind", "pytorch") ? std::nullopt : need.facts.version("torch.cuda");
}

bool toolkit_suits(const ToolNeed& need, const std::string& version) {
  if (!need.allows(version)) return false;
  if (const Row* row = release_row(tables().cuda, version)) {
    for (const auto& arch : parse_named_archs(need.facts.text("build.archs")).value_or(Archs{})) {
      if (!admits(*row, "arch", arch.text())) return false;
    }
  }
  if (const auto torch = torch_toolkit(need)) return Version::parse(version)->part(0) == torch->part(0);
  const auto bound = [&](const char* key) { return compare_versions(version, need.facts.text(key)); };
  return !std::is_lt(bound("torch.cuda_min")) && !std::is_gt(bound("torch.cuda_max"));
}

/// Lower is better. For an extension, the version nearest to torch's CUDA wins. For PyTorch, the order is: versions
/// that the driver supports, versions that official wheels use, newer versions.
std::pair<int, int> toolkit_rank(const ToolNeed& need, const std::string& text) {
  const Version version = *Version::parse(text);
  if (const auto torch = torch_toolkit(need)) return {std::abs(version.part(1) - torch->part(1)), version.part(1)};
  const Row* release = release_row(tables().torch, need.facts.text("torch.version"));
  const bool is_official = release != nullptr && contains(release->list("cuda_wheels"), version.text(2));
  const bool needs_newer_driver = std::is_gt(compare_versions(text, need.facts.text("driver.cuda")));
  return {(needs_newer_driver ? 2 : 0) + (is_official ? 0 : 1), -(version.part(0) * 100 + version.part(1))};
}

TriedTool try_toolkit(const ToolNeed& need, const fs::path& home, const fs::path& nvcc, std::string_view label_prefix) {
  const ProbeRequest request{.environment = need.environment};
  const auto version = tool_output_facts(run_probe(request, {nvcc, "--version"}).out).get("cuda.version");
  if (!version) return tl::unexpected(std::string("its nvcc does not run"));
  if (!toolkit_suits(need, *version)) return tl::unexpected("its version is " + *version);
  for (const std::string header : k_needed_headers) {
    if (glob(home, "{include,targets/*/include}/" + header).empty()) return tl::unexpected("it lacks " + header);
  }
  // The host compiler is not checked here. If nvcc rejects it, a separate fix replaces it.
  Variables variables = {{"CUDA_HOME", home}};
  for (const std::string name : {"CUDA_PATH", "CUDA_TOOLKIT_ROOT_DIR", "CUDACXX", "CMAKE_CUDA_COMPILER"}) {
    if (variable(need.environment, name)) variables[name] = name.starts_with("CUDA_") ? home : nvcc;
  }
  return SuppliedTool{fmt::format("{}CUDA {} ({})", label_prefix, *version, home.string()), variables};
}

std::optional<SuppliedTool> find_installed_toolkit(const ToolNeed& need) {
  std::multimap<std::pair<int, int>, std::string> ranked;
  for (int index = 0; need.facts.has(fmt::format("toolkit.{}.home", index)); ++index) {
    const std::string key = fmt::format("toolkit.{}.", index);
    const auto version = need.facts.version(key + "version");
    // With cuda.misnamed, the build was pointed at a wrong path, so the toolkit at cuda.home is not in use yet.
    const bool in_use = need.facts.get(key + "home") == need.facts.get("cuda.home") && !need.facts.has("cuda.misnamed");
    if (version && !in_use) ranked.emplace(toolkit_rank(need, version->text()), key);
  }
  for (const auto& [rank, key] : ranked) {
    if (auto tool = try_toolkit(need, *need.facts.get(key + "home"), *need.facts.get(key + "nvcc"), "")) return *tool;
  }
  return std::nullopt;
}

/// The folders of the installed torch's NVIDIA wheels. CUDA 13 has a single folder, and older versions one per library.
std::vector<fs::path> wheel_folders(const ToolNeed& need) {
  const auto toolkit = torch_toolkit(need);
  const auto torch = need.facts.get("torch.path");
  if (!toolkit || !torch) return {};
  const fs::path nvidia = fs::path(*torch).parent_path() / "nvidia";
  std::vector<fs::path> folders = glob(nvidia, "cu" + toolkit->text(1));
  for (const auto& folder : glob(nvidia, "*")) {
    if (first_match(folder.filename().string(), R"(^cu(\d+)$)").empty()) folders.push_back(folder);
  }
  return folders;
}

std::vector<ToolchainName> private_toolkits(const ToolNeed& need) {
  const auto folders = wheel_folders(need);
  const bool has_libraries = std::ranges::all_of(k_needed_headers, [&](const char* header) {
    return std::ranges::any_of(folders, [&](const fs::path& folder) { return is_file(folder / "include" / header); });
  });
  std::multimap<std::pair<int, int>, std::string> ranked;
  for (const Row& row : tables().cuda) {
    const std::string& version = row.text("version");
    if (toolkit_suits(need, version)) ranked.emplace(toolkit_rank(need, version), version);
  }
  if (ranked.empty())
    throw SystemError("no CUDA toolkit has the needed version and also supports this torch and these architectures");

  const Strings fetchable = toolchain_versions("cuda");
  std::vector<ToolchainName> names;
  for (const auto& [rank, version] : ranked) {
    if (!contains(fetchable, version)) continue;
    if (has_libraries) names.push_back({"cuda", version});
    names.push_back({"cuda-full", version});
  }
  if (names.empty()) {
    throw SystemError(
        fmt::format("conda-forge has no nvcc before {}: install CUDA {} from {} (its runfile needs no root, "
                    "given --toolkit --toolkitpath=FOLDER), and point CUDA_HOME at it",
                    fetchable.front(), ranked.begin()->second, toolchain_settings().text("nvidia_installers")));
  }
  return names;
}

/// Creates the link unless a file of that name exists.
void link_once(const fs::path& target, const fs::path& link) {
  if (!fs::exists(fs::symlink_status(link))) fs::create_symlink(target, link);
}

void link_contents(const fs::path& from, const fs::path& into) {
  fs::create_directories(into);
  for (const auto& entry : glob(from, "[!_]*")) link_once(entry, into / entry.filename());
}

void assemble_home(const fs::path& prefix, const std::vector<fs::path>& wheels, const fs::path& home) {
  // nvcc finds the rest of the toolkit relative to its own real path, so nvcc cannot be a symbolic link.
  fs::create_directories(home / "bin");
  if (std::error_code error; fs::create_hard_link(prefix / "bin/nvcc", home / "bin/nvcc", error), error) {
    fs::copy_file(prefix / "bin/nvcc", home / "bin/nvcc");
  }
  for (const auto& entry : glob(prefix, "bin/*")) link_once(entry, home / "bin" / entry.filename());
  link_once(prefix / "nvvm", home / "nvvm");
  link_once("lib", home / "lib64");
  std::vector<fs::path> sources = glob(prefix, "targets/*");
  append(sources, wheels);
  for (const auto& source : sources) {
    for (const char* part : {"include", "lib"}) link_contents(source / part, home / part);
  }
  // Wheels lack the unversioned names that a linker looks for.
  for (const auto& library : glob(home, "lib/lib*.so.*")) {
    const std::string name = library.filename();
    link_once(name, home / "lib" / (name.substr(0, name.find(".so.")) + ".so"));
  }
}

TriedTool set_up_toolkit(const ToolNeed& need, const PrivateToolchain& toolchain) {
  const auto wheels = wheel_folders(need);
  const std::string owner = wheels.empty() ? "" : *need.facts.get("torch.path") + need.facts.text("torch.version");
  const fs::path home = toolchain.folder / ("home-" + folder_key(owner));
  if (!is_folder(home)) {
    const TemporaryFolder draft(toolchain.folder);
    assemble_home(toolchain.folder, wheels, draft.path() / "home");
    std::error_code ignored;  // Another build may have made it meanwhile.
    fs::rename(draft.path() / "home", home, ignored);
  }
  return try_toolkit(need, home, home / "bin/nvcc", "the private ");
}

}  // namespace

ToolSupplier toolkit_supplier() { return {find_installed_toolkit, private_toolkits, set_up_toolkit}; }

}  // namespace torchmake
