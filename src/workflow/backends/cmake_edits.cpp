#include "workflow/backends/cmake_edits.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "sys/environment.hpp"
#include "workflow/project/record.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_cmake_data = "data/build/cmake.toml";

struct CacheNotes {
  /// A hash of each entry that the last configuration left, since a value may hold a secret. Absent if there is no
  /// configuration to compare with.
  std::optional<Variables> configured;
  Variables edits;
};

fs::path cache_notes_file(const Workspace& tree) { return tree.state / "cmake-cache.json"; }

CacheNotes load_cache_notes(const Workspace& tree) {
  const Json stored = load_stored(cache_notes_file(tree));
  CacheNotes notes{.edits = stored.value("edits", Variables{})};
  if (stored.contains("configured")) notes.configured = stored["configured"].get<Variables>();
  return notes;
}

void save_cache_notes(const Workspace& tree, const CacheNotes& notes) {
  Json stored = {{"edits", notes.edits}};
  if (notes.configured) stored["configured"] = *notes.configured;
  write_file(cache_notes_file(tree), json_document(stored));
}

/// The cache without the entries that CMake keeps for itself, and those that torchmake sets.
Variables editable_entries(const Workspace& tree) {
  static const LazyRE2 k_private = {R"((?m)^([^:=\n]+):(?:INTERNAL|STATIC)=)", RE2::Latin1};
  static const NameSet k_steered(k_cmake_data, "steered");
  Variables entries = read_cache_entries(tree.build);
  const std::string text = project_file(tree.build / "CMakeCache.txt");
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, *k_private, &name);) entries.erase(name);
  std::erase_if(entries, [](const auto& entry) { return k_steered.contains(entry.first); });
  return entries;
}

/// A full disk can end the file in the middle of a value. CMake writes its own entries after all the others.
bool is_cache_cut_short(const Workspace& tree) {
  const fs::path file = tree.build / "CMakeCache.txt";
  return is_file(file) && !contains(project_file(file), ":INTERNAL=");
}

bool is_set_by(const std::string& entry, const Strings& variables) {
  const auto sets_entry = [&](const Row& row) {
    const RE2 names(row.text("variables"));
    return RE2::FullMatch(entry, row.text("entries")) &&
           std::ranges::any_of(variables, [&](const std::string& name) { return RE2::FullMatch(name, names); });
  };
  return contains(variables, entry) || std::ranges::any_of(embedded_rows(k_cmake_data, "sets"), sets_entry);
}

/// CMake reads PreLoad.cmake from the build folder after its -D options and before the project. That works for every
/// build script, whichever variables the script passes on.
void write_preload(const Workspace& tree, const Variables& edits) {
  constexpr std::string_view k_start = "# Written by torchmake, to carry your edits over to a new CMakeCache.txt.\n";
  const fs::path file = tree.build / "PreLoad.cmake";
  const auto earlier = read_file(file);
  if (earlier && !earlier->starts_with(k_start)) {
    if (edits.empty()) return;
    throw InputError(fmt::format("your edits to the CMake cache cannot be kept while {} exists: move that file away",
                                 file.string()));
  }
  if (edits.empty()) {
    if (earlier) fs::remove(file);
    return;
  }
  std::string text(k_start);
  for (const auto& [name, value] : edits) {
    text += fmt::format("set([====[{}]====] [====[{}]====] CACHE STRING \"Edited by hand\" FORCE)\n", name, value);
  }
  write_file(file, text + "file(REMOVE \"${CMAKE_CURRENT_LIST_FILE}\")\n");
}

}  // namespace

Variables collect_cache_edits(const Workspace& tree) {
  CacheNotes notes = load_cache_notes(tree);
  if (!notes.configured || is_cache_cut_short(tree)) return notes.edits;
  const Variables entries = editable_entries(tree);
  // Deleting an entry, or the whole cache, asks for the default.
  std::erase_if(notes.edits, [&](const auto& edit) {
    return entries.empty() || (notes.configured->contains(edit.first) && !entries.contains(edit.first));
  });
  for (const auto& [name, value] : entries) {
    const bool is_edited = notes.edits.contains(name) || variable(*notes.configured, name) != text_hash(value);
    if (is_edited && !value.ends_with("NOTFOUND")) notes.edits[name] = value;
  }
  save_cache_notes(tree, notes);
  return notes.edits;
}

CarriedEdits restart_cache(const Workspace& tree, const fs::path& kept_as, const Strings& changed) {
  CarriedEdits carried;
  Variables edits;
  for (const auto& [name, value] : collect_cache_edits(tree)) {
    const bool is_replaced = is_set_by(name, changed);
    (is_replaced ? carried.replaced : carried.kept).push_back(name);
    if (!is_replaced) edits[name] = value;
  }
  write_preload(tree, edits);
  save_cache_notes(tree, {.edits = edits});
  fs::rename(tree.build / "CMakeCache.txt", kept_as);
  return carried;
}

void resume_cache_restart(const Workspace& tree) { write_preload(tree, collect_cache_edits(tree)); }

void note_configured_cache(const Workspace& tree, bool only_new) {
  CacheNotes notes = load_cache_notes(tree);
  const Variables entries = editable_entries(tree);
  if (entries.empty() || is_cache_cut_short(tree)) return;
  Variables hashes = only_new ? notes.configured.value_or(Variables{}) : Variables{};
  for (const auto& [name, value] : entries) hashes.try_emplace(name, text_hash(value));
  notes.configured = hashes;
  save_cache_notes(tree, notes);
}

}  // namespace torchmake
