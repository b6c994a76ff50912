// An extension must load beside the libstdc++ that torch has already loaded, and an RPATH cannot replace a loaded
// library. So torchmake prefers a GCC that is no newer than that libstdc++. A newer private GCC links its own libstdc++
// statically, with hidden symbols. In neither case does the extension get an RPATH into the cache.
#include <fmt/core.h>

#include "core/knowledge/tables.hpp"
#include "core/model/error.hpp"
#include "host/machine/machine.hpp"
#include "host/machine/probes.hpp"
#include "host/trials/trials.hpp"
#include "supply/toolchain/supplier.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// This source uses the parts of libstdc++ whose symbols got new versions in recent releases.
constexpr std::string_view k_library_trial = R"(
#include <condition_variable>
#include <iostream>
void hold(std::condition_variable& changed, std::unique_lock<std::mutex>& lock) { changed.wait(lock); std::cout << 1; }
)";
constexpr const char* k_load_script = "import ctypes, sys; ctypes.CDLL('libstdc++.so.6'); ctypes.CDLL(sys.argv[1])";

struct GccPrograms {
  fs::path cc;
  fs::path cxx;
};

bool compiles_cuda(const ToolNeed& need) { return need.facts.is("cuda.used", "true") && need.facts.has("cuda.nvcc"); }

/// The same GCC compiles C++ and is nvcc's host compiler, so it must meet the limits of both torch and the toolkit.
ToolNeed narrowed_to_gcc(ToolNeed need) {
  UseTool& choice = need.choice;
  if (contains(need.facts.text(choice.tool + ".id"), "clang")) choice.min = choice.max = "";
  const auto tighten = [](std::string& bound, const std::string& other, std::partial_ordering tighter) {
    if (bound.empty() || compare_versions(other, bound) == tighter) bound = other;
  };
  if (compiles_cuda(need)) tighten(choice.max, need.facts.text("cuda.gcc_max"), std::partial_ordering::less);
  const Row* release = release_row(tables().torch, need.facts.text("torch.version"));
  const std::string oldest = need.facts.get("torch.gcc_min").value_or(release ? release->text("gcc_min") : "");
  if (!std::is_gt(compare_versions(oldest, choice.max))) tighten(choice.min, oldest, std::partial_ordering::greater);
  return need;
}

bool libstdcxx_supports_gcc(const ToolNeed& need, const std::string& version) {
  const Row* library = row_in_force(tables().libstdcxx, version, "gcc");
  return library != nullptr &&
         std::is_lteq(compare_versions(library->text("glibcxx"), need.facts.text("libstdcxx.glibcxx")));
}

bool needs_newer_libstdcxx(const ToolNeed& need, const fs::path& cxx) {
  const Output library = capture({{cxx, "-print-file-name=libstdc++.so"}, need.environment});
  // libstdc++.so.6.0.N provides GLIBCXX_3.4.N. Red Hat's toolsets have a linker script instead, and need no new
  // symbols.
  const std::string number = first_match(real_path(trim(library.out)).string(), R"(\.so\.6\.0\.(\d+)$)");
  return !number.empty() && std::is_gt(compare_versions("3.4." + number, need.facts.text("libstdcxx.glibcxx")));
}

Variables gcc_variables(const ToolNeed& need, const GccPrograms& gcc) {
  // PyTorch's build takes nvcc's host compiler from CUDAHOSTCXX, and an extension's build takes it from CC.
  Variables variables = {{"CC", gcc.cc}, {"CXX", gcc.cxx}};
  if (compiles_cuda(need)) variables["CUDAHOSTCXX"] = gcc.cxx;
  for (const std::string name : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX"}) {
    if (variable(need.environment, name)) variables[name] = name == "CMAKE_C_COMPILER" ? gcc.cc : gcc.cxx;
  }
  return variables;
}

std::string first_error_line(std::string_view output) {
  const std::string line = first_match(output, R"(^(.*(?:[Ee]rror|cannot|not found).*)$)");
  return line.empty() ? first_match(output, "(.+)") : line;
}

TriedTool try_gcc(const ToolNeed& need, const GccPrograms& gcc, const std::string& description) {
  const Variables variables = gcc_variables(need, gcc);
  const ProbeRequest request{.environment = need.environment_with(variables)};

  const TemporaryFolder folder;
  const fs::path library = folder.path() / "trial.so";
  write_file(folder.path() / "trial.cpp", k_library_trial);
  Output output = capture(
      {{gcc.cxx, "-std=c++11", "-shared", "-fPIC", "trial.cpp", "-o", library}, request.environment, folder.path()},
      std::chrono::minutes(1));
  if (const auto python = need.facts.get("python.path"); python && output.ok()) {
    output = capture({{*python, "-I", "-c", k_load_script, library}, need.environment}, std::chrono::seconds(30));
  }
  if (!output.ok()) return tl::unexpected("a trial library failed: " + first_error_line(output.err));

  Facts facts = need.facts;
  for (const std::string role : {"cxx", "nvcc.host"}) {
    facts.erase_under(role + ".");
    facts.fill(probe_compiler(request, role, gcc.cxx));
  }
  const Facts trials = run_trials(facts, request.environment);
  for (const std::string name : {"trial.cxx-standard", "trial.nvcc-preprocess", "trial.nvcc-compile"}) {
    if (trials.is(name, "failed")) return tl::unexpected(first_error_line(trials.text(name + ".output")));
  }
  return SuppliedTool{description, variables};
}

std::optional<SuppliedTool> find_installed_gcc(const ToolNeed& asked) {
  const ToolNeed need = narrowed_to_gcc(asked);
  const fs::path in_use = real_path(need.facts.get(need.choice.tool + ".path").value_or("/"));
  std::map<std::vector<int>, std::vector<GccPrograms>, std::greater<>> newest_first;
  for (const auto& cxx : need.programs("{,*-linux-gnu-}g++{,-[0-9]*,[0-9]*}")) {
    const GccPrograms gcc{cxx.parent_path() / replace_all(cxx.filename().string(), "g++", "gcc"), cxx};
    if (!is_executable(gcc.cc) || in_use == real_path(gcc.cc) || in_use == real_path(gcc.cxx)) continue;
    const Facts found = probe_compiler({.environment = need.environment}, "cxx", cxx);
    if (found.is("cxx.id", "gcc") && need.allows(found.text("cxx.version"))) {
      newest_first[found.version("cxx.version")->parts].push_back(gcc);
    }
  }
  for (const auto& [version, compilers] : newest_first) {
    for (const auto& gcc : compilers) {
      if (needs_newer_libstdcxx(need, gcc.cxx)) continue;
      const auto description = fmt::format("GCC {} ({})", Version{version}.text(), gcc.cxx.string());
      if (auto tool = try_gcc(need, gcc, description)) return *tool;
    }
  }
  return std::nullopt;
}

std::vector<ToolchainName> private_gccs(const ToolNeed& asked) {
  const ToolNeed need = narrowed_to_gcc(asked);
  std::vector<ToolchainName> names;
  for (const auto& major : toolchain_versions("gcc")) {
    if (!need.allows(major)) continue;
    const bool fits = libstdcxx_supports_gcc(need, major + ".99");  // The last release of that series.
    names.insert(fits ? names.begin() : names.end(), {"gcc", major});
  }
  if (names.empty()) {
    throw SystemError(fmt::format("conda-forge has no GCC {}{}{}: install such a GCC, and point CC and CXX at it",
                                  need.choice.min.empty() ? "" : "from " + need.choice.min + " ",
                                  need.choice.max.empty() ? "on" : "up to ", need.choice.max));
  }
  return names;
}

/// conda's GCC searches only its own sysroot. These wrapper scripts add the system's header and library folders at the
/// end of the search path. Debian's Python.h needs a header from there.
GccPrograms wrap_private_gcc(const GccPrograms& real, const fs::path& folder, bool links_runtime_in) {
  const std::string multiarch = host_architecture() + "-linux-gnu";
  write_file(folder / "specs",
             fmt::format("*link_libgcc:\n+ -L/usr/local/lib -L/usr/lib/{} -L/usr/lib64 -L/usr/lib{}\n\n", multiarch,
                         links_runtime_in ? " --exclude-libs libstdc++.a" : ""));
  Strings words = {real.cc, "-specs=" + (folder / "specs").string()};
  for (const std::string& include : Strings{"/usr/local/include", "/usr/include/" + multiarch, "/usr/include"}) {
    append(words, {"-idirafter", include});
  }
  write_wrapper(folder / "gcc", words);
  words.front() = real.cxx;
  if (links_runtime_in) words.emplace_back("-static-libstdc++");
  write_wrapper(folder / "g++", words);
  return {folder / "gcc", folder / "g++"};
}

TriedTool set_up_gcc(const ToolNeed& need, const PrivateToolchain& toolchain) {
  for (const auto& specs : glob(toolchain.folder, "lib/gcc/*/*/specs")) {
    const std::string run_path = "-rpath " + (toolchain.folder / "lib").string();
    write_file(specs, replace_all(read_file(specs).value_or(""), run_path, ""));
  }
  const std::string stem = toolchain.folder / "bin" / conda_triple();
  const GccPrograms real{stem + "-gcc", stem + "-g++"};
  const std::string description = fmt::format("the private GCC {}, with its own linker", toolchain.version);
  // Even an old conda GCC links against conda's newest libstdc++, so check GCC's version first, and then run the trial.
  if (libstdcxx_supports_gcc(need, toolchain.version)) {
    if (auto tool = try_gcc(need, wrap_private_gcc(real, toolchain.folder / "use", false), description)) return tool;
  }
  return try_gcc(need, wrap_private_gcc(real, toolchain.folder / "use-static", true),
                 description + " and with its libstdc++ linked in, because this Python loads an older libstdc++");
}

}  // namespace

ToolSupplier compiler_supplier() { return {find_installed_gcc, private_gccs, set_up_gcc}; }

}  // namespace torchmake
