#include "supply/sources/submodules.hpp"

#include <fmt/core.h>

#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

Command git_command(const fs::path& folder, Strings words) {
  words.insert(words.begin(), {"git", "-c", "submodule.recurse=false"});
  Variables environment = git_environment();
  environment["GIT_LITERAL_PATHSPECS"] = "1";
  // Or git would go on from a damaged submodule to the repository above it.
  environment["GIT_CEILING_DIRECTORIES"] = folder.parent_path();
  // As `git submodule` does, since an address comes from the checkout.
  environment["GIT_PROTOCOL_FROM_USER"] = "0";
  return {words, environment, folder};
}

/// What git prints, or nothing if it fails.
std::optional<std::string> git_answer(const fs::path& folder, const Strings& words) {
  const Output output = capture(git_command(folder, words), std::chrono::minutes(2));
  return output.ok() ? std::optional<std::string>(trim(output.out)) : std::nullopt;
}

/// On the terminal, where git shows its progress and may ask for a password.
bool git_does(const fs::path& folder, const Strings& words) { return run_attached(git_command(folder, words)) == 0; }

struct Submodule {
  std::string path;
  std::string commit;  ///< As the index records it.
  std::string url;
};

std::vector<Submodule> recorded_submodules(const fs::path& folder) {
  const auto ask_gitmodules = [&](const char* option, const std::string& key) {
    const auto answer = git_answer(folder, {"config", "-z", "--file", ".gitmodules", option, key});
    return split(answer.value_or(""), std::string_view("\0", 1));
  };
  std::vector<Submodule> submodules;
  for (const auto& entry : ask_gitmodules("--get-regexp", R"(^submodule\..*\.path$)")) {
    const std::size_t key_end = entry.find('\n');
    std::string path = entry.substr(key_end + 1);
    if (path.ends_with('/')) path.pop_back();
    // "MODE COMMIT STAGE". In a merge conflict the stage is not 0, and no commit is the right one yet.
    const Strings fields = split(git_answer(folder, {"ls-files", "--stage", "--", path}).value_or(""), " \t");
    if (fields.size() < 3 || fields[0] != "160000" || fields[2] != "0") continue;
    const Strings url = ask_gitmodules("--get", entry.substr(0, entry.rfind('.', key_end)) + ".url");
    submodules.push_back({path, fields[1], join(url, "")});
  }
  return submodules;
}

struct SubmoduleSync {
  fs::path root;
  SubmoduleScope scope;
  std::function<void(const std::string&)> report;
  std::size_t fetched = 0;

  bool move(const fs::path& folder, const std::string& from, const Submodule& wanted) const {
    constexpr std::size_t k_short = 10;
    const std::string& to = wanted.commit;
    const std::string name = folder.lexically_relative(root);
    if (git_answer(folder, {"for-each-ref", "--count=1", "--contains", from}).value_or("").empty()) {
      const std::string branch = "kept-by-torchmake-" + from.substr(0, k_short);
      if (!git_does(folder, {"branch", "--quiet", branch, from})) return false;
      report(fmt::format("kept the commit of {} as its branch {}", name, branch));
    }
    const auto is_here = [&] { return git_answer(folder, {"cat-file", "-e", to + "^{commit}"}).has_value(); };
    if (!is_here()) git_does(folder, {"fetch", "--quiet", "--no-recurse-submodules"});
    if (!is_here()) git_does(folder, {"fetch", "--quiet", "--no-recurse-submodules", "origin", to});
    // The project may have gone over to a fork. `git submodule sync` would overwrite a mirror that the user set.
    if (!is_here() && !wanted.url.empty() && !wanted.url.starts_with('.'))
      git_does(folder, {"fetch", "--quiet", "--no-recurse-submodules", "--", wanted.url, to});
    if (!git_does(folder, {"checkout", "--quiet", "--no-overwrite-ignore", "--detach", to})) return false;
    report(fmt::format("moved {} from {} to {}", name, from.substr(0, k_short), to.substr(0, k_short)));
    return true;
  }

  /// An update that was interrupted leaves git's data and no files, and git then takes the submodule for fetched.
  bool fill(const fs::path& folder, const std::string& head, const Submodule& wanted) {
    if (git_answer(folder, {"ls-files"}) == "" && !git_does(folder, {"read-tree", "HEAD"})) return false;
    if (!git_does(folder, {"checkout-index", "--all", "--index"})) return false;
    ++fetched;
    return head == wanted.commit || move(folder, head, wanted);
  }

  bool sync(const fs::path& parent) {
    for (const auto& submodule : recorded_submodules(parent)) {
      const fs::path folder = parent / submodule.path;
      // A link leads to a clone that is the user's own, and so are files without git's data.
      if (real_path(folder) != folder) continue;
      const auto entries = glob(folder, "{*,.[!.]*}");
      if (entries.empty()) {
        if (!git_does(parent, {"submodule", "--quiet", "update", "--init", "--checkout", "--recursive", "--progress",
                               "--", submodule.path}))
          return false;
        ++fetched;
      }
      const auto head = entries.empty() ? std::nullopt : git_answer(folder, {"rev-parse", "HEAD"});
      if (!head) continue;
      if (entries == std::vector{folder / ".git"}) {
        if (!fill(folder, *head, submodule)) return false;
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
