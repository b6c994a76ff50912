// A checkout records one commit for each submodule, but git neither fetches them on a clone nor moves them when the
// revision changes, and archives leave them out. PyTorch's setup.py looks only for a file in each folder.
#include <fmt/core.h>

#include <algorithm>

#include "host/checkout/checkout.hpp"
#include "host/machine/probes.hpp"
#include "sys/git.hpp"

namespace torchmake {
namespace {

struct SubmoduleSurvey {
  Strings empty;         ///< The project's own empty submodules.
  Strings nested_empty;  ///< Empty submodules of submodules. Many serve only tests and benchmarks.
  Strings moved;
  bool compared = true;
};

/// The file is read here and not by git, because `check` must also work without git.
std::vector<Submodule> declared_submodules(const fs::path& folder) {
  std::vector<Submodule> submodules;
  for (const auto& line : split(project_file(folder / ".gitmodules"), "\r\n")) {
    if (trim(line).starts_with('[') || submodules.empty()) submodules.emplace_back();
    const auto value = [&](const char* key) {
      return first_match(line, fmt::format(R"re((?i)^\s*{}\s*=\s*"?([^"\s].*?)/?"?\s*$)re", key));
    };
    if (auto path = value("path"); !path.empty()) submodules.back().path = std::move(path);
    if (auto url = value("url"); !url.empty()) submodules.back().url = std::move(url);
  }
  std::erase_if(submodules, [](const Submodule& each) {
    return each.path.empty() || each.path.starts_with('/') || contains(each.path, "..");
  });
  return submodules;
}

bool is_empty_checkout(const fs::path& folder) { return glob(folder, "*").empty(); }

void survey_submodules(const fs::path& root, const fs::path& inside, int depth, SubmoduleSurvey& survey) {
  constexpr int k_deepest = 4;
  const auto [submodules, has_index] = read_submodules(root / inside);
  if (submodules.empty() || depth > k_deepest) return;
  if (!has_index && depth == 0) survey.compared = false;
  const bool records_any = std::ranges::any_of(submodules, [](const Submodule& each) { return !each.commit.empty(); });
  for (const auto& [path, url, commit, is_conflicted] : submodules) {
    const fs::path name = inside / path;
    if (is_empty_checkout(root / name)) {
      // .gitmodules may list submodules that were removed long ago. A tree imported from an archive records no commits.
      if (!commit.empty() || !records_any) (depth == 0 ? survey.empty : survey.nested_empty).push_back(name);
      continue;
    }
    if (!commit.empty() && Git::at_top(root / name).query({"rev-parse", "HEAD"}).value_or(commit) != commit)
      survey.moved.push_back(name);
    survey_submodules(root, name, depth + 1, survey);
  }
}

/// Whether an extension's build certainly needs this submodule: its build files name it, and do not fetch it.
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

SubmoduleList read_submodules(const fs::path& folder) {
  SubmoduleList list{declared_submodules(folder)};
  Strings arguments = {"ls-files", "--stage", "-z", "--"};
  for (const auto& submodule : list.submodules) arguments.push_back(submodule.path);
  if (list.submodules.empty()) return list;
  const auto entries = Git::at_top(folder).list(arguments);
  list.has_index = entries.has_value();
  for (const auto& entry : entries.value_or(Strings{})) {
    const Strings fields = split(entry, " \t");  // MODE COMMIT STAGE PATH
    const auto found = std::ranges::find(list.submodules, entry.substr(entry.find('\t') + 1), &Submodule::path);
    if (fields.at(0) != "160000" || found == list.submodules.end()) continue;
    found->commit = fields.at(1);
    found->is_conflicted = fields.at(2) != "0";
  }
  return list;
}

Facts probe_submodules(const fs::path& root, bool is_pytorch) {
  SubmoduleSurvey survey;
  survey_submodules(root, "", 0, survey);
  const bool declares_any = !declared_submodules(root).empty();
  if (is_pytorch && !declares_any) {
    // Without .gitmodules, setup.py checks a fixed list of folders. These three are on that list in every release.
    for (const char* path : {"third_party/gloo", "third_party/cpuinfo", "third_party/onnx"}) {
      if (is_empty_checkout(root / path)) survey.empty.emplace_back(path);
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
  const bool can_fetch = Git::at_top(root).has_repository() && declares_any;
  facts.set("checkout.can_fetch", can_fetch ? "true" : "false", ".git and .gitmodules");
  return facts;
}

}  // namespace torchmake
