#include "workflow/project/outputs.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <set>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"
#include "workflow/project/project.hpp"
#include "workflow/project/record.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_outputs_data = "data/build/outputs.toml";

/// When each file was last changed, in nanoseconds.
using Stamps = std::map<std::string, std::int64_t>;

fs::path outputs_file(const fs::path& root) { return state_folder(root) / "outputs.json"; }

Stamps possible_outputs(const fs::path& root) {
  const NameSet possible(k_outputs_data, "possible");
  Stamps stamps;
  walk_project(root, [&](const std::string& path) {
    // A name that JSON cannot hold would not be recognised again.
    if (possible.contains(path) && utf8::is_valid(path.begin(), path.end()))
      stamps[path] = changed_at(root / path).value_or(0);
  });
  return stamps;
}

/// What recorded builds made. For a build whose end was not recorded, that is what appeared until `until`.
Stamps recorded_outputs(const fs::path& root, const Stamps& present, std::optional<std::int64_t> until = {}) {
  const Json stored = load_stored(outputs_file(root));
  Stamps made;
  for (const auto& entry : stored.value("made", Json::array())) made[entry.at(0)] = entry.at(1);
  if (!stored.contains("before")) return made;
  // A running build touches its log every second.
  if (!until) until = changed_at(state_folder(root) / "build.log").value_or(0);
  const auto before = stored["before"].get<std::set<std::string>>();
  for (const auto& [path, stamp] : present) {
    if (!before.contains(path) && placed_at(root / path) <= *until) made[path] = stamp;
  }
  return made;
}

void save_outputs(const fs::path& root, const Stamps& made, const std::optional<Strings>& before) {
  // Pairs, since an ordered object of this size takes quadratic time.
  Json stored = {{"made", std::vector<std::pair<std::string, std::int64_t>>(made.begin(), made.end())}};
  if (before) stored["before"] = *before;
  write_file(outputs_file(root), json_document(stored));
}

/// The files that Ninja's log or CMake's install manifest names, in that field of each line, and that are no newer than
/// it.
void add_listed(std::set<std::string>& outputs, const fs::path& root, const char* list, std::size_t field) {
  const fs::path build = root / "build";
  const auto listed_at = changed_at(build / list).value_or(0);
  for (const auto& line : split(read_file(build / list).value_or(""), "\n")) {
    const Strings fields = split(line, "\t");
    if (fields.size() <= field) continue;
    const fs::path file = (build / fields[field]).lexically_normal();
    const std::string path = file.lexically_relative(root);
    const bool is_inside = path.starts_with("build/") || real_path(file.parent_path()) == file.parent_path();
    if (path.starts_with("..") || !is_inside || is_folder(file)) continue;
    if (const auto stamp = changed_at(file); stamp && *stamp <= listed_at) outputs.insert(path);
  }
}

std::set<std::string> tracked_files(const fs::path& root) {
  const Output listing = capture({.arguments = {"git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*",
                                                "ls-files", "-z", "--recurse-submodules"},
                                  .environment = git_environment(),
                                  .folder = root},
                                 std::chrono::minutes(5));
  const Strings paths = split(listing.out, std::string_view("\0", 1));
  return {paths.begin(), paths.end()};
}

Cleaning sort_out(const fs::path& root) {
  const NameSet known(k_outputs_data, "known");
  const Stamps present = possible_outputs(root);
  const Stamps made = recorded_outputs(root, present);
  std::set<std::string> outputs;
  add_listed(outputs, root, ".ninja_log", 3);
  add_listed(outputs, root, "install_manifest.txt", 0);
  for (const auto& [path, stamp] : present) {
    if (known.contains(path) || (made.contains(path) && made.at(path) == stamp)) outputs.insert(path);
  }
  const auto tracked = tracked_files(root);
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

void lock_tree(FileLock& lock, const fs::path& root) {
  if (lock.acquire()) return;
  throw Stop({.id = "tree-locked",
              .family = "resources",
              .summary = fmt::format("another torchmake is already building {}", root.string()),
              .fixes = {{.text = "wait for it to end, or stop it"}}});
}

OutputTracker::OutputTracker(fs::path root) : m_root(std::move(root)) {
  const Stamps present = possible_outputs(m_root);
  Stamps made = recorded_outputs(m_root, present);
  std::erase_if(made, [&](const auto& entry) {
    return !present.contains(entry.first) || present.at(entry.first) != entry.second;
  });
  Strings before;
  for (const auto& [path, stamp] : present) {
    if (!made.contains(path)) before.push_back(path);
  }
  save_outputs(m_root, made, before);
}

OutputTracker::~OutputTracker() {
  try {
    save_outputs(m_root, recorded_outputs(m_root, possible_outputs(m_root), INT64_MAX), std::nullopt);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): on a full disk, it is left to the next one.
  }
}

Cleaning clean_tree(const fs::path& root, bool dry_run) {
  const fs::path state = state_folder(root);
  std::optional<FileLock> lock;
  if (is_folder(state) && !dry_run) lock_tree(lock.emplace(state / "lock"), root);
  Cleaning cleaning = sort_out(root);
  if (is_folder(state)) cleaning.removed.push_back(state.lexically_relative(root));
  if (dry_run) return cleaning;

  for (const auto& path : cleaning.removed) {
    fs::remove_all(root / path);
    std::error_code not_empty;
    for (auto folder = fs::path(path).parent_path();
         !folder.empty() && !fs::is_symlink(root / folder) && fs::remove(root / folder, not_empty);) {
      folder = folder.parent_path();
    }
  }
  if (!cleaning.removed.empty() && is_folder(root / "build")) remove_empty_folders(root / "build");
  return cleaning;
}

void remove_objects(const fs::path& root) {
  for (const auto& path : sort_out(root).removed) {
    if (path.ends_with(".o") || path.ends_with(".gch") || path.ends_with(".pch")) fs::remove(root / path);
  }
  fs::remove_all(state_folder(root) / "objects");
}

Strings remove_objects_of(const fs::path& root, const std::string& clue) {
  Strings paths = sort_out(root).removed;
  std::error_code none;
  for (const auto& entry : fs::recursive_directory_iterator(state_folder(root) / "objects", none))
    paths.push_back(entry.path().lexically_relative(root));
  const bool is_name = contains(clue, ".");
  const std::string symbol = clue + '\0';
  std::erase_if(paths, [&](const std::string& path) {
    if (is_name) return !(root / path).string().ends_with(clue) || !is_file(root / path);
    return !path.ends_with(".o") || !contains(read_file(root / path).value_or(""), symbol);
  });
  for (const auto& path : paths) fs::remove(root / path);
  return paths;
}

void remove_outputs(const fs::path& root) {
  for (const auto& path : sort_out(root).removed) fs::remove(root / path);
  fs::remove_all(state_folder(root) / "objects");
}

}  // namespace torchmake
