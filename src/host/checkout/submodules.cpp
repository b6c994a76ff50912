// A checkout records one commit for each submodule, but git neither fetches them on a clone nor moves them when the
// revision changes, and archives leave them out. PyTorch's setup.py looks only for a file in each folder.
//
// A repository's own configuration can name programs for git to run, and `git status` rewrites the index. So only two
// plumbing commands are used, with those features off.
#include <fmt/core.h>

#include <algorithm>

#include "host/checkout/checkout.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

struct SubmoduleSurvey {
  Strings empty;         ///< Of the project itself.
  Strings nested_empty;  ///< Of its submodules: many are only their tests' and benchmarks'.
  Strings moved;
  bool compared = true;
};

bool has_git_data(const fs::path& folder) { return is_folder(folder / ".git") || is_file(folder / ".git"); }

std::optional<std::string> read_from_git(const fs::path& folder, const Strings& arguments) {
  Variables environment = git_environment();
  environment["GIT_OPTIONAL_LOCKS"] = "0";
  environment["GIT_ALLOW_PROTOCOL"] = "none";
  environment["GIT_LITERAL_PATHSPECS"] = "1";
  environment["GIT_CEILING_DIRECTORIES"] = real_path(folder).parent_path();
  const auto git = find_program("git", environment);
  if (!git || !has_git_data(folder)) return std::nullopt;
  Strings words = {*git, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"};
  append(words, arguments);
  const Output output = capture({words, environment, folder});
  return output.ok() ? std::optional(output.out) : std::nullopt;
}

Strings declared_submodules(const fs::path& folder) {
  Strings paths;
  for (const auto& line : split(project_file(folder / ".gitmodules"), "\r\n")) {
    auto path = first_match(line, R"re(^\s*path\s*=\s*"?([^/"\s].*?)/?"?\s*$)re");
    if (!path.empty() && !contains(path, "..")) paths.push_back(std::move(path));
  }
  return paths;
}

/// The commit of each of these paths that the index has as a submodule. Nothing if git cannot say.
std::optional<Variables> recorded_commits(const fs::path& folder, const Strings& paths) {
  Strings arguments = {"ls-files", "--stage", "-z", "--"};
  append(arguments, paths);
  const auto listing = read_from_git(folder, arguments);
  if (!listing) return std::nullopt;
  Variables commits;
  for (const auto& entry : split(*listing, std::string_view("\0", 1))) {
    if (entry.starts_with("160000 ")) commits[entry.substr(entry.find('\t') + 1)] = split(entry, " ").at(1);
  }
  return commits;
}

bool is_unfilled(const fs::path& folder) { return glob(folder, "*").empty(); }

void survey_submodules(const fs::path& root, const fs::path& inside, int depth, SubmoduleSurvey& survey) {
  constexpr int k_deepest = 4;
  const Strings paths = declared_submodules(root / inside);
  if (paths.empty() || depth > k_deepest) return;
  const auto commits = recorded_commits(root / inside, paths);
  if (!commits && depth == 0) survey.compared = false;
  for (const auto& path : paths) {
    const bool is_recorded = commits && commits->contains(path);
    const fs::path name = inside / path;
    if (is_unfilled(root / name)) {
      // .gitmodules keeps entries that were removed long ago. A tree imported from an archive records none at all.
      if (is_recorded || !commits || commits->empty())
        (depth == 0 ? survey.empty : survey.nested_empty).push_back(name);
      continue;
    }
    const auto head = is_recorded ? read_from_git(root / name, {"rev-parse", "HEAD"}) : std::nullopt;
    if (head && trim(*head) != commits->at(path)) survey.moved.push_back(name);
    survey_submodules(root, name, depth + 1, survey);
  }
}

/// Whether an extension's build is sure to want this folder: its build files name it, and do not fetch it themselves.
bool build_needs(const std::string& build_files, const std::string& path) {
  return !contains(build_files, "submodule") && contains(build_files, fs::path(path).filename().string());
}

void count_paths(Facts& facts, std::string_view key, Strings paths) {
  constexpr std::size_t k_shown = 4;
  const std::size_t count = paths.size();
  if (count > k_shown) {
    paths.resize(k_shown);
    paths.push_back(fmt::format("and {} more", count - k_shown));
  }
  facts.set(key, std::to_string(count), count == 0 ? "the checkout" : join(paths, ", "));
}

}  // namespace

Facts probe_submodules(const fs::path& root, bool is_pytorch) {
  SubmoduleSurvey survey;
  survey_submodules(root, "", 0, survey);
  const Strings declared = declared_submodules(root);
  if (is_pytorch && declared.empty()) {
    // Without .gitmodules, setup.py looks for a list of its own. These are on it in every release.
    for (const char* path : {"third_party/gloo", "third_party/cpuinfo", "third_party/onnx"}) {
      if (is_unfilled(root / path)) survey.empty.emplace_back(path);
    }
  }
  const auto build_files = project_file(root / "setup.py") + project_file(root / "CMakeLists.txt");
  Strings missing;
  Strings absent = survey.nested_empty;
  for (const auto& path : survey.empty)
    (is_pytorch || build_needs(build_files, path) ? missing : absent).push_back(path);

  Facts facts;
  count_paths(facts, "checkout.submodules_missing", missing);
  count_paths(facts, "checkout.submodules_absent", absent);
  if (survey.compared) count_paths(facts, "checkout.submodules_moved", survey.moved);
  const bool can_fetch = has_git_data(root) && !declared.empty();
  facts.set("checkout.can_fetch", can_fetch ? "true" : "false", ".git and .gitmodules");
  return facts;
}

}  // namespace torchmake
