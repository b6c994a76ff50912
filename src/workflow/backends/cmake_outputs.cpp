#include "workflow/backends/cmake_outputs.hpp"

#include <re2/re2.h>

#include "engine/command/ninja_file.hpp"

namespace torchmake {
namespace {

Strings ninja_link_outputs(const fs::path& build, const std::string& ninja) {
  static const LazyRE2 k_link = {R"(\w+?_(?:(?:SHARED|MODULE|STATIC)_LIBRARY|EXECUTABLE)_LINKER__.*)", RE2::Latin1};
  Strings files;
  for (const auto& [output, rule] : rules_by_output(BuildToolCall({{ninja}, std::nullopt, build}))) {
    if (RE2::FullMatch(rule, *k_link)) files.push_back(build / output);
  }
  return files;
}

/// Each target that links has a link.txt, and a script that names its outputs for `make clean`.
Strings make_link_outputs(const fs::path& build) {
  static const LazyRE2 k_output = {R"re((?m)^  "(.*)"$)re", RE2::Latin1};
  Strings files;
  for (const fs::path target : split(read_file(build / "CMakeFiles/TargetDirectories.txt").value_or(""), "\n")) {
    const std::string script = is_file(target / "link.txt") ? read_file(target / "cmake_clean.cmake").value_or("") : "";
    std::string file;
    for (re2::StringPiece rest(script); RE2::FindAndConsume(&rest, *k_output, &file);) {
      const fs::path path = target.parent_path().parent_path() / file;
      const bool is_library = file.ends_with(".a") || file.ends_with(".so") || contains(file, ".so.");
      if (!file.starts_with("CMakeFiles/") && (is_library || is_executable(path))) files.push_back(path);
    }
  }
  return files;
}

}  // namespace

std::vector<LinkedFile> linked_files(const Workspace& tree, const std::string& ninja) {
  static const LazyRE2 k_shared = {R"(\.so(\.\d+)*$)", RE2::Latin1};
  const bool uses_ninja =
      contains(read_file(tree.build / "CMakeCache.txt").value_or(""), "CMAKE_GENERATOR:INTERNAL=Ninja");
  std::vector<LinkedFile> linked;
  for (const auto& name : uses_ninja ? ninja_link_outputs(tree.build, ninja) : make_link_outputs(tree.build)) {
    const fs::path file = fs::path(name).lexically_normal();
    if (is_file(file) && !fs::is_symlink(file) && !is_below(file, {tree.build / "_deps"}))
      linked.push_back({file, RE2::PartialMatch(name, *k_shared)});
  }
  std::ranges::sort(linked, {}, &LinkedFile::path);
  return linked;
}

}  // namespace torchmake
