#include "supply/sources/clone.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "supply/python/source_spec.hpp"
#include "supply/sources/manifest.hpp"
#include "sys/git.hpp"
#include "sys/lock.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_tags = "refs/tags/";

struct RemoteRef {
  std::string name;
  std::string commit;
};

/// One spelling for the addresses that name the same repository.
std::string plain_address(const std::string& url) {
  static const LazyRE2 k_optional = {R"(^file://|/*(?:\.git)?/*$)", RE2::Latin1};
  std::string address = percent_decoded(without_credentials(url));
  RE2::GlobalReplace(&address, *k_optional, "");
  return address;
}

/// The commit of each ref that matches a pattern.
Variables remote_refs(const std::string& url, const Strings& patterns) {
  Git git;
  const std::string address = git.log_in(url);
  const auto listing = git.run(concatenated({"ls-remote", "--", address}, patterns));
  if (!listing) throw SystemError(fmt::format("cannot read {}: {}", url, listing.error()));
  Variables commits;
  for (const auto& line : split(*listing, "\n")) {
    if (const Strings fields = split(line, "\t"); fields.size() == 2) commits[fields[1]] = fields[0];
  }
  return commits;
}

std::optional<RemoteRef> find_remote_ref(const std::string& url, const std::string& ref) {
  Variables commits = remote_refs(url, {ref, ref + "^{}"});
  for (const auto& name : {"refs/heads/" + ref, "refs/tags/" + ref, ref}) {
    // An annotated tag is listed twice, the second time with its commit.
    for (const auto& key : {name + "^{}", name}) {
      if (commits.contains(key)) return RemoteRef{name, commits[key]};
    }
  }
  return std::nullopt;
}

bool check_out(const std::string& url, const std::optional<RemoteRef>& remote, const std::string& commit,
               const fs::path& folder) {
  Git outside;
  Git inside(folder);
  const std::string address = outside.log_in(url);
  inside.log_in(url);
  const auto git = [&](const Strings& arguments) { return inside.run(arguments).has_value(); };
  const auto clone = [&](const Strings& options) {
    fs::remove_all(folder);
    const Strings command = concatenated({"clone", "--no-checkout", "--origin", "origin"}, options);
    return outside.run(concatenated(command, {"--", address, folder})).has_value();
  };
  // Projects take their version from `git describe`. For a tag, that needs no history. For any other commit it needs
  // the history, but not the old files. Some servers refuse shallow or filtered clones, so a full clone is the
  // fallback.
  const bool is_tag = remote && remote->name.starts_with(k_tags);
  const Strings shallow_options =
      is_tag ? Strings{"--depth", "1", "--branch", remote->name.substr(k_tags.size())} : Strings{"--filter=blob:none"};
  if (!clone(shallow_options) && !clone({})) return false;
  // A pull request's commit is on no branch.
  const bool fetched = git({"rev-parse", "--quiet", "--verify", commit + "^{commit}"}) ||
                       git({"fetch", "--no-recurse-submodules", "origin", remote ? remote->name : commit});
  return fetched && git({"checkout", "--quiet", "--detach", commit}) &&
         (git({"submodule", "update", "--init", "--recursive", "--depth", "1"}) ||
          (git({"submodule", "deinit", "--force", "--all"}) && fs::remove_all(folder / ".git/modules") > 0 &&
           git({"submodule", "update", "--init", "--recursive"})));
}

}  // namespace

std::string repository_name(const std::string& url) {
  return fs::path(join(split(plain_address(url), "/:"), "/")).filename();
}

Strings remote_tags(const std::string& url) {
  Strings tags;
  for (const auto& [name, commit] : remote_refs(url, {fmt::format("{}*", k_tags)})) {
    if (name.starts_with(k_tags) && !name.ends_with("^{}")) tags.push_back(name.substr(k_tags.size()));
  }
  return tags;
}

Clone clone_repository(const std::string& url, const std::string& ref, const fs::path& parent) {
  constexpr std::size_t k_short_commit = 7;
  if (ref.starts_with('-')) throw InputError(fmt::format("{} is not a branch, tag or commit", ref));
  const bool is_commit = RE2::FullMatch(ref, "[0-9a-f]{7,64}");
  const std::string name = repository_name(url);
  const std::string place = text_hash(plain_address(url)).substr(0, k_short_commit);
  const auto folder_for = [&](const std::string& commit) {
    return parent / fmt::format("{}-{}-{}", name, commit.substr(0, k_short_commit), place);
  };
  const auto existing = [&](const std::string& commit) -> std::optional<Clone> {
    if (!is_folder(folder_for(commit))) return std::nullopt;
    const std::string head = Git::at_top(folder_for(commit)).query({"rev-parse", "HEAD"}).value_or("");
    if (head.starts_with(commit)) return Clone{folder_for(commit), head};
    throw SystemError(fmt::format("{} is no longer at commit {}: build that folder, or move it away",
                                  folder_for(commit).string(), commit));
  };
  if (const auto clone = is_commit ? existing(ref) : std::nullopt) return *clone;

  const auto remote = find_remote_ref(url, ref.empty() ? "HEAD" : ref);
  if (!remote && !is_commit) throw SystemError(fmt::format("{} has no branch or tag named {}", url, ref));
  const std::string commit = remote ? remote->commit : ref;
  fs::create_directories(parent);
  FileLock lock(folder_for(commit).concat(".lock"));
  if (!lock.acquire()) throw SystemError(fmt::format("another torchmake is fetching {}", name));
  if (const auto clone = existing(commit)) return *clone;

  const fs::path draft = folder_for(commit).concat(".partial");
  fs::remove_all(draft);
  if (!check_out(url, remote, commit, draft)) {
    fs::remove_all(draft);
    throw SystemError(fmt::format("git could not check out {} of {} with its submodules", commit, url));
  }
  write_manifest(draft, folder_for(commit));
  fs::rename(draft, folder_for(commit));
  return *existing(commit);
}

void copy_for_editing(const Clone& clone, const fs::path& folder) {
  if (fs::exists(fs::symlink_status(folder))) {
    const Git git = Git::at_top(folder);
    if (git.query({"config", "torchmake.commit"}) == clone.commit || git.query({"rev-parse", "HEAD"}) == clone.commit)
      return;
    throw SystemError(
        fmt::format("{} is not a checkout of commit {}: build that folder with --develop, or move it away",
                    folder.string(), clone.commit));
  }
  fs::create_directories(folder.parent_path());
  const TemporaryFolder draft(folder.parent_path());
  const fs::path copy = draft.path() / "copy";
  fs::copy(clone.folder, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  // The copy starts without the results and the repairs of builds in the cache.
  const Git git = Git::at_top(copy);
  if (!git.run({"clean", "--quiet", "-dxf"}) || !git.run({"reset", "--quiet", "--hard"}) ||
      !git.run({"config", "torchmake.commit", clone.commit})) {
    throw SystemError(fmt::format("git could not prepare {}", folder.string()));
  }
  fs::rename(copy, folder);
}

}  // namespace torchmake
