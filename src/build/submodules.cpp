#include "build/submodules.hpp"

#include <fmt/core.h>

#include "sys/process.hpp"

namespace torchmake {
namespace {

/// What git prints, or nothing if it fails.
std::optional<std::string> git_answer(const fs::path& folder, Strings words) {
  words.insert(words.begin(), "git");
  const Output output = capture({.arguments = words, .folder = folder}, std::chrono::minutes(2));
  return output.ok() ? std::optional<std::string>(trim(output.out)) : std::nullopt;
}

/// On the terminal, where git shows its progress and may ask for a password.
bool git_does(const fs::path& folder, Strings words) {
  words.insert(words.begin(), {"git", "--literal-pathspecs", "-C", folder});
  return run_attached({words}) == 0;
}

/// The commit that the index records for each submodule's path.
Variables recorded_submodules(const fs::path& folder) {
  const Strings query = {"config", "-z", "--file", ".gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"};
  Variables commits;
  for (const auto& entry : split(git_answer(folder, query).value_or(""), std::string_view("\0", 1))) {
    std::string path = entry.substr(entry.find('\n') + 1);
    if (path.ends_with('/')) path.pop_back();
    const auto listing = git_answer(folder, {"--literal-pathspecs", "ls-files", "--stage", "--", path}).value_or("");
    if (listing.starts_with("160000 ")) commits[path] = split(listing, " ").at(1);
  }
  return commits;
}

struct SubmoduleSync {
  fs::path root;
  SubmoduleScope scope;
  std::function<void(const std::string&)> report;
  std::size_t fetched = 0;

  bool move(const fs::path& folder, const std::string& from, const std::string& to) const {
    constexpr std::size_t k_short = 10;
    const std::string name = folder.lexically_relative(root);
    if (git_answer(folder, {"for-each-ref", "--count=1", "--contains", from}).value_or("").empty()) {
      const std::string branch = "kept-by-torchmake-" + from.substr(0, k_short);
      if (!git_does(folder, {"branch", "--quiet", branch, from})) return false;
      report(fmt::format("kept the commit of {} as its branch {}", name, branch));
    }
    const auto is_here = [&] { return git_answer(folder, {"cat-file", "-e", to + "^{commit}"}).has_value(); };
    if (!is_here()) git_does(folder, {"fetch", "--quiet", "--no-recurse-submodules"});
    if (!is_here()) git_does(folder, {"fetch", "--quiet", "--no-recurse-submodules", "origin", to});
    if (!git_does(folder, {"checkout", "--quiet", "--no-recurse-submodules", "--no-overwrite-ignore", "--detach", to}))
      return false;
    report(fmt::format("moved {} from {} to {}", name, from.substr(0, k_short), to.substr(0, k_short)));
    return true;
  }

  bool sync(const fs::path& parent) {
    for (const auto& [path, recorded] : recorded_submodules(parent)) {
      const fs::path folder = parent / path;
      if (!is_file(folder / ".git") && !is_folder(folder / ".git")) {
        // Files without git's data are the user's own copy.
        if (!glob(folder, "{*,.[!.]*}").empty()) continue;
        if (!git_does(parent, {"submodule", "--quiet", "update", "--init", "--checkout", "--recursive", "--progress",
                               "--", path}))
          return false;
        ++fetched;
        continue;
      }
      const auto head = git_answer(folder, {"rev-parse", "HEAD"});
      const bool must_move = scope == SubmoduleScope::missing_and_moved && head && head != recorded;
      if ((must_move && !move(folder, *head, recorded)) || !sync(folder)) return false;
    }
    return true;
  }
};

}  // namespace

bool sync_submodules(const fs::path& root, SubmoduleScope scope,
                     const std::function<void(const std::string&)>& report) {
  SubmoduleSync sync{root, scope, report};
  const bool is_done = sync.sync(root);
  if (sync.fetched > 0) report(is_done ? "fetched the missing submodules" : "fetched some of the missing submodules");
  return is_done;
}

}  // namespace torchmake
