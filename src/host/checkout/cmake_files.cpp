// CMake chooses its compilers and its Python once, and keeps them whatever the environment says later.
#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/tables.hpp"
#include "host/checkout/checkout.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// Finds the lowest cmake_minimum_required. Follows only unconditional add_subdirectory() calls with a literal name.
void read_oldest_cmake(Facts& facts, const fs::path& root, const fs::path& folder, int depth) {
  constexpr int k_deepest = 8;
  static const LazyRE2 k_command = {R"re((?im)^\s*(\w+)\s*\(\s*"?([^\s)"]*))re", RE2::Latin1};
  static const LazyRE2 k_block = {"(end)?(?:if|function|macro|foreach|while)"};
  const fs::path file = folder / "CMakeLists.txt";
  const std::string text = project_file(root / file);
  if (depth > k_deepest || contains(text, "CMAKE_POLICY_VERSION_MINIMUM")) return;
  // For a version range, the upper end counts.
  const std::string asked =
      first_match(text, R"((?i)^cmake_minimum_required\s*\(\s*VERSION\s+(?:[\d.]+\.\.\.)?(\d+(?:\.\d+)+))");
  const auto oldest = facts.version("project.cmake_oldest");
  if (!asked.empty() && (!oldest || Version::parse(asked) < oldest))
    facts.set("project.cmake_oldest", asked, file.string());
  re2::StringPiece rest = text;
  int blocks = 0;
  for (std::string name, argument, end; RE2::FindAndConsume(&rest, *k_command, &name, &argument);) {
    name = lower_case(name);
    if (RE2::FullMatch(name, *k_block, &end)) blocks += end.empty() ? 1 : -1;
    if (name == "add_subdirectory" && blocks == 0 && !contains(argument, ".."))
      read_oldest_cmake(facts, root, folder / argument, depth + 1);
  }
}

std::string recorded_version(const fs::path& build, const std::string& language) {
  const auto files = glob(build, fmt::format("CMakeFiles/*/CMake{}Compiler.cmake", language));
  const auto latest = std::ranges::max_element(files, {}, [](const fs::path& file) { return changed_at(file); });
  return latest == files.end()
             ? ""
             : first_match(project_file(*latest), fmt::format(R"(CMAKE_{}_COMPILER_VERSION "([\d.]+))", language));
}

}  // namespace

Facts probe_cmake_files(const fs::path& root) {
  Facts facts;
  read_oldest_cmake(facts, root, "", 0);
  return facts;
}

Facts probe_build_folder(const fs::path& root, const Facts& machine) {
  const fs::path build = root / "build";
  const Variables cache = read_cache_entries(build);
  const auto differs = [&](const std::string& version, const char* key) {
    return !version.empty() && machine.has(key) && std::is_neq(compare_versions(version, *machine.get(key)));
  };
  Facts facts;
  const auto found = [&](const char* key, const std::string& value) { facts.set(key, value, "build/CMakeCache.txt"); };

  if (const std::string compiler = cached_compiler(cache, "CXX").value_or(""); !compiler.empty()) {
    const bool is_same_file = real_path(compiler) == real_path(machine.get("cxx.path").value_or(compiler));
    const std::string version = recorded_version(build, "CXX");
    if (!is_file(compiler)) {
      found("tree.other_compiler", compiler + ", which is gone");
    } else if (is_same_file ? differs(version, "cxx.version") : machine.has("env.CXX")) {
      found("tree.other_compiler", fmt::format("{} {}", compiler, version));
    }
  }
  if (const std::string version = recorded_version(build, "CUDA"); differs(version, "cuda.version"))
    found("tree.other_toolkit", version);
  // The interpreters of two environments may be links to the same file, so their folders are compared too.
  fs::path python;
  for (const char* entry : {"PYTHON_EXECUTABLE", "Python3_EXECUTABLE", "Python_EXECUTABLE"}) {
    if (const std::string value = variable(cache, entry).value_or(""); python.empty() && value.starts_with('/'))
      python = value;
  }
  const fs::path chosen = machine.get("python.path").value_or(python);
  if (!python.empty() &&
      (real_path(python.parent_path()) != real_path(chosen.parent_path()) || real_path(python) != real_path(chosen)))
    found("tree.other_python", python);
  return facts;
}

}  // namespace torchmake
