#include "workflow/backends/stubs.hpp"

#include <fmt/core.h>

#include "engine/shim/shim.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"
#include "workflow/backends/backend.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/configure/lean.hpp"

namespace torchmake {
namespace {

/// The Ninja that made the tree, since another version would rebuild everything.
std::optional<fs::path> real_ninja(const Setup& setup, const Variables& cache, const Record& record) {
  fs::path configured = variable(cache, "CMAKE_MAKE_PROGRAM").value_or("");
  const bool is_stub = configured.parent_path().parent_path().filename() == setup.project.state().filename();
  if (configured.filename().string().starts_with("ninja") && !is_stub && is_executable(configured)) return configured;
  if (is_executable(record.ninja)) return record.ninja;
  return find_program("ninja", setup.environment);
}

void enter_cmake(Stubs& stubs, const Setup& setup, const Variables& cache) {
  Variables& environment = stubs.environment;
  // A launcher is part of each command's hash: adding one to a tree built without it would recompile everything.
  const bool keeps_launcher = has_other_launcher(setup.project, cache, stubs.launcher);
  // Where that tree's own launcher is ccache, its misses at least can be admitted and timed.
  if (keeps_launcher && setup.speedups.cache.calls_back) environment["CCACHE_PREFIX"] = k_miss_stub;
  for (const auto& language : setup.choices.cuda ? Strings{"C", "CXX", "CUDA"} : Strings{"C", "CXX"}) {
    for (const char* role : {"COMPILER", "LINKER"}) {
      const std::string name = fmt::format("CMAKE_{}_{}_LAUNCHER", language, role);
      const auto launcher = keeps_launcher ? variable(cache, name) : stubs.launcher.string();
      if (launcher) environment[name] = *launcher;
    }
  }
  // The oldest PyTorch puts this variable on CMake's command line as it stands, and finds the stubs on PATH.
  if (setup.project.driver == Driver::pytorch_shell) return;
  environment.try_emplace("CMAKE_GENERATOR", stubs.make_program.filename() == "ninja" ? "Ninja" : "Unix Makefiles");
  if (setup.project.driver == Driver::scikit_build) {
    // It prefers Python's ninja module to PATH, and builds in a temporary folder unless told.
    environment["CMAKE_ARGS"] += " " + shell_quote("-DCMAKE_MAKE_PROGRAM=" + stubs.make_program.string());
    environment["SKBUILD_BUILD_DIR"] = "build";
  } else {
    environment["CMAKE_MAKE_PROGRAM"] = stubs.make_program;
  }
}

}  // namespace

fs::path write_launcher_stubs(const fs::path& folder) {
  write_file(folder / k_miss_stub, stub_text(Shim::miss), true);
  write_file(folder / "launch", stub_text(Shim::launcher), true);
  return folder / "launch";
}

Stubs write_stubs(const Setup& setup, const Variables& cache, Record& record) {
  const fs::path folder = setup.project.state() / "bin";
  const bool by_make = uses_make(setup, cache);
  Stubs stubs{.launcher = write_launcher_stubs(folder),
              .make_program = folder / (by_make ? "make" : "ninja"),
              .environment = setup.environment};
  write_lean_files(setup);
  if (const auto ninja = real_ninja(setup, cache, record)) {
    record.ninja = *ninja;
    write_file(folder / "ninja", stub_text(Shim::build_tool, *ninja), true);
  }
  const auto make = find_program("make", setup.environment);
  if (make && (by_make || setup.project.driver == Driver::pytorch_shell)) {
    for (const char* name : {"make", "gmake"}) write_file(folder / name, stub_text(Shim::build_tool, *make), true);
  }
  stubs.environment["PATH"] =
      fmt::format("{}:{}", folder.string(), variable(setup.environment, "PATH").value_or("/usr/bin:/bin"));
  stubs.environment.erase("NINJA_STATUS");
  stubs.environment["TORCH_NO_COMPILER_WRAPPER"] = "1";
  if (setup.project.has_cmake_tree()) enter_cmake(stubs, setup, cache);
  return stubs;
}

}  // namespace torchmake
