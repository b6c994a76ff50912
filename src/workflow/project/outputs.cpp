#include "workflow/project/outputs.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <set>

#include "core/knowledge/name_set.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"
#include "sys/git.hpp"
#include "sys/process.hpp"
#include "workflow/project/project.hpp"
#include "workflow/project/record.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_outputs_data = "data/build/outputs.toml";

/// When each file was last changed, in nanoseconds.
using Stamps = std::map<std::string, std::int64_t>;

fs::path outputs_file(const Workspace& tree) { return tree.state / "outputs.json"; }

Stamps possible_outputs(const Workspace& tree) {
  const NameSet possible(k_outputs_data, "possible");
  Stamps stamps;
  walk_project(tree.staged, [&](const std::string& path) {
    // A name that JSON cannot hold would not be recognised again.
    if (possible.contains(path) && utf8::is_valid(path.begin(), path.end()))
      stamps[path] = changed_at(tree.staged / path).value_or(0);
  });
  return stamps;
}

/// What recorded builds made. For a build whose end was not recorded, that is what appeared until `until`.
Stamps recorded_outputs(const Workspace& tree, const Stamps& present, std::optional<std::int64_t> until = {}) {
  const Json stored = load_stored(outputs_file(tree));
  Stamps made;
  for (const auto& entry : stored.value("made", Json::array())) made[entry.at(0)] = entry.at(1);
  if (!stored.contains("before")) return made;
  // A running build touches its log every second.
  if (!until) until = changed_at(tree.log()).value_or(0);
  const auto before = stored["before"].get<std::set<std::string>>();
  for (const auto& [path, stamp] : present) {
    if (!before.contains(path) && placed_at(tree.staged / path) <= *until) made[path] = stamp;
  }
  return made;
}

void save_outputs(const Workspace& tree, const Stamps& made, const std::optional<Strings>& before) {
  // Pairs, since an ordered object of this size takes quadratic time.
  Json stored = {{"made", std::vector<std::pair<std::string, std::int64_t>>(made.begin(), made.end())}};
  if (before) stored["before"] = *before;
  write_file(outputs_file(tree), json_document(stored));
}

/// The files that Ninja's log or CMake's install manifest names, in that field of each line, and that are no newer than
/// it.
void add_listed(std::set<std::string>& outputs, const Workspace& tree, const char* list, std::size_t field) {
  const fs::path& build = tree.build;
  const auto listed_at = changed_at(build / list).value_or(0);
  for (const auto& line : split(read_file(build / list).value_or(""), "\n")) {
    const Strings fields = split(line, "\t");
    if (fields.size() <= field) continue;
    const fs::path file = (build / fields[field]).lexically_normal();
    const std::string path = file.lexically_relative(tree.staged);
    const bool is_inside = path.starts_with("build/") || real_path(file.parent_path()) == file.parent_path();
    if (path.starts_with("..") || !is_inside || is_folder(file)) continue;
    if (const auto stamp = changed_at(file); stamp && *stamp <= listed_at) outputs.insert(path);
  }
}

std::set<std::string> tracked_files(const Workspace& tree) {
  const Git git(tree.staged);
  const auto paths =
      git.has_repository() ? git.list({"-c", "safe.directory=*", "ls-files", "-z", "--recurse-submodules"}) : Strings{};
  if (!paths)
    throw SystemError(
        fmt::format("nothing was removed, because it is not known which files git tracks: {}", paths.error()));
  return {paths->begin(), paths->end()};
}

Cleaning classify_files(const Workspace& tree) {
  const NameSet known(k_outputs_data, "known");
  const Stamps present = possible_outputs(tree);
  const Stamps made = recorded_outputs(tree, present);
  std::set<std::string> outputs;
  add_listed(outputs, tree, ".ninja_log", 3);
  add_listed(outputs, tree, "install_manifest.txt", 0);
  for (const auto& [path, stamp] : present) {
    if (known.contains(path) || (made.contains(path) && made.at(path) == stamp)) outputs.insert(path);
  }
  const auto tracked = tracked_files(tree);
  std::erase_if(outputs, [&](const std::string& path) { return tracked.contains(path); });

  Cleaning cleaning{.removed = {outputs.begin(), outputs.end()}};
  for (const auto& [path, stamp] : present) {
    if (!outputs.contains(path) && (path.starts_with("build/") || made.contains(path))) cleaning.kept.push_back(path);
  }
  return cleaning;
}

void remove_empty_folders(const fs::path& folder) {
  std::error_code not_empty;
  for (const auto& entry : fs::directory_iterator(folder, not_empty)) {
    if (!entry.is_symlink() && entry.is_directory() && entry.path().filename() != ".git") remove_empty_folders(entry);
  }
  if (!fs::is_symlink(folder)) fs::remove(folder, not_empty);
}

}  // namespace

int TreeLock::take() {
  if (!m_lock && !m_lock.emplace(m_tree.state / "lock").acquire()) {
    m_lock.reset();
    throw Stop(known_finding("tree-locked", {{"tree", m_tree.source}}));
  }
  return m_lock->descriptor();
}

OutputTracker::OutputTracker(Workspace tree) : m_tree(std::move(tree)) {
  const Stamps present = possible_outputs(m_tree);
  Stamps made = recorded_outputs(m_tree, present);
  std::erase_if(made, [&](const auto& entry) {
    return !present.contains(entry.first) || present.at(entry.first) != entry.second;
  });
  Strings before;
  for (const auto& [path, stamp] : present) {
    if (!made.contains(path)) before.push_back(path);
  }
  save_outputs(m_tree, made, before);
}

OutputTracker::~OutputTracker() {
  try {
    save_outputs(m_tree, recorded_outputs(m_tree, possible_outputs(m_tree), INT64_MAX), std::nullopt);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): on a full disk, it is left to the next one.
  }
}

Cleaning clean_tree(const Workspace& tree, bool dry_run) {
  TreeLock lock(tree);
  if (is_folder(tree.state) && !dry_run) lock.take();
  Cleaning cleaning = classify_files(tree);
  if (is_folder(tree.state)) cleaning.removed.push_back(tree.state.lexically_relative(tree.staged));
  if (dry_run) return cleaning;

  for (const auto& path : cleaning.removed) {
    fs::remove_all(tree.staged / path);
    std::error_code not_empty;
    for (auto folder = fs::path(path).parent_path();
         !folder.empty() && !fs::is_symlink(tree.staged / folder) && fs::remove(tree.staged / folder, not_empty);) {
      folder = folder.parent_path();
    }
  }
  if (!cleaning.removed.empty() && is_folder(tree.build)) remove_empty_folders(tree.build);
  return cleaning;
}

void remove_objects(const Workspace& tree) {
  for (const auto& path : classify_files(tree).removed) {
    if (path.ends_with(".o") || path.ends_with(".gch") || path.ends_with(".pch")) fs::remove(tree.staged / path);
  }
  fs::remove_all(tree.objects());
}

Strings remove_objects_of(const Workspace& tree, const std::string& clue) {
  Strings paths = classify_files(tree).removed;
  std::error_code none;
  for (const auto& entry : fs::recursive_directory_iterator(tree.objects(), none))
    paths.push_back(entry.path().lexically_relative(tree.staged));
  const bool is_name = contains(clue, ".");
  const std::string symbol = clue + '\0';
  std::erase_if(paths, [&](const std::string& path) {
    if (is_name) return !(tree.staged / path).string().ends_with(clue) || !is_file(tree.staged / path);
    return !path.ends_with(".o") || !contains(read_file(tree.staged / path).value_or(""), symbol);
  });
  for (const auto& path : paths) fs::remove(tree.staged / path);
  return paths;
}

void remove_outputs(const Workspace& tree) {
  for (const auto& path : classify_files(tree).removed) fs::remove(tree.staged / path);
  fs::remove_all(tree.objects());
}

}  // namespace torchmake
