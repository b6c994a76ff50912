#include "cli/problem_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

std::vector<fs::path> problem_files(const fs::path& folder) {
  if (is_file(folder)) return {folder};
  if (!is_folder(folder)) throw InputError(fmt::format("--problems: there is no folder {}", folder.string()));
  auto files = glob(folder, "*.toml");
  append(files, glob(folder, "*/*.toml"));
  if (files.empty()) throw InputError(fmt::format("--problems: {} has no FAMILY.toml", folder.string()));
  return files;
}

}  // namespace

void add_problems_option(CLI::App& command, Strings& folders) {
  command.add_option("--problems", folders, "Also use the problems in this folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

Problems load_problems(const Strings& folders, Examples examples) {
  Problems problems = read_builtin_problems(examples);
  for (const auto& folder : folders) {
    for (const auto& path : problem_files(folder)) {
      const auto text = read_file(path);
      if (!text) throw InputError(fmt::format("cannot read {}", path.string()));
      for (auto& problem : parse_problems({path.native(), *text})) {
        const auto same = std::ranges::find(problems, problem.id, &Problem::id);
        (same != problems.end() ? *same : problems.emplace_back()) = std::move(problem);
      }
    }
  }
  return problems;
}

}  // namespace torchmake
