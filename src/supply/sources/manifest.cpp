#include "supply/sources/manifest.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <limits>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "core/report/json.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

struct FileState {
  std::string fetched;    ///< The hash of the file as it was fetched. Empty for a file that a build added.
  std::string built;      ///< The hash of the file as the last build left it. Empty if the build removed it.
  std::int64_t time = 0;  ///< Its status change time then. While that time is the same, the file need not be read.
};

using FileStates = std::map<std::string, FileState>;

fs::path manifest_file(fs::path tree) { return tree.concat(".files"); }
/// Exists during a build, and holds the path of the build's log.
fs::path building_mark(fs::path tree) { return tree.concat(".building"); }

fs::path fetched_tree(const fs::path& folder) {
  const fs::path top = real_path(sources_folder());
  return top / *real_path(folder).lexically_relative(top).begin();
}

/// Empty for a file that does not exist.
std::string entry_hash(const fs::path& path) {
  std::error_code is_no_link;
  const fs::path target = fs::read_symlink(path, is_no_link);
  if (!is_no_link) return text_hash("link " + target.string());
  return is_file(path) ? text_hash(read_file(path).value_or("")) : "";
}

/// The files and links outside git's folders and the metadata that setuptools rewrites.
Strings tree_entries(const fs::path& tree) {
  Strings paths;
  const std::size_t prefix = (tree / "").native().size();
  for (fs::recursive_directory_iterator entry(tree, fs::directory_options::skip_permission_denied), end; entry != end;
       ++entry) {
    const fs::path name = entry->path().filename();
    if (name == ".git" || name == ".torchmake" || name.extension() == ".egg-info") {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || !entry->is_directory()) {
      paths.push_back(entry->path().native().substr(prefix));
    }
  }
  return paths;
}

/// A new source file can change the program through a wildcard, or by hiding another header or module.
bool may_join_a_build(const std::string& path) {
  static const LazyRE2 k_source = {
      R"(\.(?:[ch](?:|c|h|pp|xx)|cuh?|hip|in[cl]|py[xi]?|cmake|cfg|toml)$|CMakeLists\.txt$)", RE2::Latin1};
  return !contains("/" + path, "/build/") && RE2::PartialMatch(path, *k_source);
}

void save_states(const fs::path& tree, const FileStates& states) {
  Json files = Json::array();
  for (const auto& [path, state] : states)
    files.push_back({percent_encoded(path), state.fetched, state.built, state.time});
  write_file(manifest_file(tree), Json{{"format", 1}, {"files", files}}.dump());
}

/// Unset for a tree that has no manifest, because an older torchmake fetched it.
std::optional<FileStates> load_states(const fs::path& tree) try {
  const auto text = read_file(manifest_file(tree));
  if (!text) return std::nullopt;
  const Json stored = Json::parse(*text);
  if (stored.at("format") != 1)
    throw InputError(fmt::format("{} was written by a newer torchmake", manifest_file(tree).string()));
  FileStates states;
  for (const Json& file : stored.at("files"))
    states[percent_decoded(file.at(0).get<std::string>())] = {file.at(1), file.at(2), file.at(3)};
  return states;
} catch (const Json::exception&) {
  throw InputError(fmt::format("{} is damaged: delete {}", manifest_file(tree).string(), tree.string()));
}

/// Records the changes up to the time `build_end` as a build's, and returns the files that were edited later.
Strings find_edits(const fs::path& tree, FileStates& states, std::int64_t build_end) {
  for (const auto& path : tree_entries(tree)) {
    if (may_join_a_build(path)) states.try_emplace(path);
  }
  Strings edited;
  for (auto& [path, state] : states) {
    const std::int64_t time = placed_at(tree / path).value_or(0);
    if (time == state.time && time != 0) continue;
    const std::string hash = entry_hash(tree / path);
    if (hash == state.fetched || hash == state.built || (build_end != 0 && time <= build_end)) {
      state = {state.fetched, hash, time};
    } else {
      edited.push_back(path);
    }
  }
  return edited;
}

}  // namespace

fs::path sources_folder() { return cache_folder() / "sources"; }

bool is_fetched(const fs::path& folder) {
  // The first test avoids sources_folder(), which throws on a machine that has no writable cache folder.
  const std::string path = real_path(folder);
  return contains(path, "/sources/") && path.starts_with((real_path(sources_folder()) / "").string());
}

void write_manifest(const fs::path& draft, const fs::path& tree) {
  FileStates states;
  for (const auto& path : tree_entries(draft)) {
    const std::string hash = entry_hash(draft / path);
    states[path] = {hash, hash, placed_at(draft / path).value_or(0)};
  }
  fs::remove(building_mark(tree));
  save_states(tree, states);
}

Strings require_unedited(const fs::path& folder) {
  // A running build touches its log every second, and its processes take a moment to end after a kill.
  constexpr std::int64_t k_time_to_stop = 3'000'000'000;
  constexpr std::size_t k_most_named = 5;
  const fs::path tree = fetched_tree(folder);
  auto states = load_states(tree);
  if (!states) return {};
  const auto log = read_file(building_mark(tree));
  const auto killed_at = log ? changed_at(*log) : std::nullopt;
  Strings edited = find_edits(tree, *states, killed_at ? *killed_at + k_time_to_stop : 0);
  if (log) save_states(tree, *states);
  if (!edited.empty()) {
    const std::size_t count = edited.size();
    for (auto& path : edited) path = (tree / path).lexically_relative(real_path(folder));
    edited.resize(std::min(count, k_most_named));
    if (count > k_most_named) edited.push_back(fmt::format("and {} more", count - k_most_named));
    throw Stop(
        known_finding("cached-source-edited", {{"files", join(edited, ", ")}, {"folder", folder}, {"tree", tree}}));
  }
  Strings changed;
  for (const auto& [path, state] : *states) {
    if (!state.fetched.empty() && state.built != state.fetched) changed.push_back(path);
  }
  return changed;
}

BuildInProgress::BuildInProgress(const fs::path& folder, const fs::path& log) : m_tree(fetched_tree(folder)) {
  write_file(building_mark(m_tree), log.string());
}

BuildInProgress::~BuildInProgress() try {
  if (auto states = load_states(m_tree)) {
    find_edits(m_tree, *states, std::numeric_limits<std::int64_t>::max());
    save_states(m_tree, *states);
  }
  fs::remove(building_mark(m_tree));
} catch (const std::exception&) {
  return;  // The mark stays, as after a kill.
}

}  // namespace torchmake
