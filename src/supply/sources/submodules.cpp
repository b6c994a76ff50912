#include "supply/sources/submodules.hpp"

#include <fmt/core.h>

#include "host/checkout/checkout.hpp"
#include "sys/git.hpp"

namespace torchmake {
namespace {

Git::Result<std::string> git_query(const fs::path& folder, const Strings& words) {
  return Git::at_top(folder).query(words);
}

bool git_succeeds(const fs::path& folder, const Strings& words) { return Git::at_top(folder).run(words).has_value(); }

struct SubmoduleSync {
  fs::path root;
  SubmoduleScope scope;
  std::function<void(const std::string&)> report;
  std::size_t fetched = 0;

  bool move(const fs::path& folder, const std::string& from, const Submodule& submodule) const {
    constexpr std::size_t k_short = 10;
    const std::string& to = submodule.commit;
    const std::string name = folder.lexically_relative(root);
    if (git_query(folder, {"for-each-ref", "--count=1", "--contains", from}).value_or("").empty()) {
      const std::string branch = "kept-by-torchmake-" + from.substr(0, k_short);
      if (!git_succeeds(folder, {"branch", "--quiet", branch, from})) return false;
      report(fmt::format("saved the current commit of {} on the branch {}", name, branch));
    }
    const auto is_here = [&] { return git_query(folder, {"cat-file", "-e", to + "^{commit}"}).has_value(); };
    if (!is_here()) git_succeeds(folder, {"fetch", "--quiet", "--no-recurse-submodules"});
    if (!is_here()) git_succeeds(folder, {"fetch", "--quiet", "--no-recurse-submodules", "origin", to});
    // The project may have switched to a fork. `git submodule sync` would overwrite a mirror that the user set.
    if (!is_here() && !submodule.url.empty() && !submodule.url.starts_with('.'))
      git_succeeds(folder, {"fetch", "--quiet", "--no-recurse-submodules", "--", submodule.url, to});
    if (!git_succeeds(folder, {"checkout", "--quiet", "--no-overwrite-ignore", "--detach", to})) return false;
    report(fmt::format("moved {} from {} to {}", name, from.substr(0, k_short), to.substr(0, k_short)));
    return true;
  }

  /// An interrupted update leaves .git but no files, and git then treats the submodule as checked out.
  bool restore_files(const fs::path& folder, const std::string& head, const Submodule& submodule) {
    if (git_query(folder, {"ls-files"}) == "" && !git_succeeds(folder, {"read-tree", "HEAD"})) return false;
    if (!git_succeeds(folder, {"checkout-index", "--all", "--index"})) return false;
    ++fetched;
    return head == submodule.commit || move(folder, head, submodule);
  }

  bool sync(const fs::path& parent) {
    for (const auto& submodule : read_submodules(parent).submodules) {
      if (submodule.commit.empty() || submodule.is_conflicted) continue;
      const fs::path folder = parent / submodule.path;
      // A symbolic link, like a folder of files without .git, was put there by the user and is left alone.
      if (real_path(folder) != folder) continue;
      const auto entries = glob(folder, "{*,.[!.]*}");
      if (entries.empty()) {
        if (!git_succeeds(parent, {"submodule", "--quiet", "update", "--init", "--checkout", "--recursive",
                                   "--progress", "--", submodule.path}))
          return false;
        ++fetched;
        continue;
      }
      const auto head = git_query(folder, {"rev-parse", "HEAD"});
      if (!head) continue;
      if (entries == std::vector{folder / ".git"}) {
        if (!restore_files(folder, *head, submodule)) return false;
      } else if (scope == SubmoduleScope::missing_and_moved && head != submodule.commit) {
        if (!move(folder, *head, submodule)) return false;
      }
      if (!sync(folder)) return false;
    }
    return true;
  }
};

}  // namespace

bool sync_submodules(const fs::path& root, SubmoduleScope scope,
                     const std::function<void(const std::string&)>& report) {
  SubmoduleSync sync{real_path(root), scope, report};
  const bool is_done = sync.sync(sync.root);
  if (sync.fetched > 0) report(is_done ? "fetched the missing submodules" : "fetched some of the missing submodules");
  return is_done;
}

}  // namespace torchmake
