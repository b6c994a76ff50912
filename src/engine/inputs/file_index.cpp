#include "engine/inputs/file_index.hpp"

#include <re2/re2.h>

#include <chrono>
#include <cstring>
#include <utility>

#include "core/model/error.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {
namespace {

std::uint64_t number_hash(std::string_view text) { return std::stoull(text_hash(text), nullptr, 16); }

/// A file system's clock moves in steps, so a second change within one step would leave the same time.
bool is_long_ago(std::optional<std::int64_t> changed) {
  constexpr std::int64_t k_second = 1'000'000'000;
  const std::int64_t step = changed && *changed % k_second == 0 ? 2 * k_second : k_second / 50;
  return !changed || *changed + step < file_clock();
}

/// Finds the names of headers in all directives, whether or not they are active.
void scan_header_names(std::string_view text, Strings& beside, Strings& anywhere) {
  static const LazyRE2 k_name = {R"([<"]([\w./+-]+)[>"])", RE2::Latin1};
  for (std::size_t at = text.find('#'); at != std::string_view::npos; at = text.find('#', at)) {
    std::size_t end = text.find('\n', at);
    while (end != std::string_view::npos && (text[end - 1] == '\\' || text.substr(end - 1).starts_with("\r\n"))) {
      if (text[end - 1] == '\r' && text[end - 2] != '\\') break;
      end = text.find('\n', end + 1);
    }
    end = std::min(end, text.size());
    const std::string_view line = trim(text.substr(at + 1, end - at - 1));
    at = end;
    if (line.starts_with("include")) {
      const auto open = line.find_first_of("\"<");
      if (open == std::string_view::npos) continue;
      const std::string_view name = line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1);
      if (contains(name, "..")) {
        anywhere.emplace_back(name);
      } else if (line[open] == '"') {
        beside.emplace_back(name);
      }
    } else if (const bool defines = line.starts_with("define");
               defines ? contains(line, ".h") || contains(line, ".cuh") || contains(line, "has_include")
                       : line.starts_with("if") || line.starts_with("elif")) {
      if (line.find_first_of("\"<") == std::string_view::npos) continue;
      re2::StringPiece rest(line.data(), line.size());
      for (std::string name; RE2::FindAndConsume(&rest, *k_name, &name);) anywhere.push_back(name);
    }
  }
}

}  // namespace

std::optional<std::string> hash_if_readable(const fs::path& file) try {
  return content_hash(file);
} catch (const InputError&) {
  return std::nullopt;
}

std::int64_t file_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void FileIndex::refresh(std::int64_t time) {
  if (m_refreshed_at >= time) return;
  m_refreshed_at = file_clock();
  const auto dropped = std::erase_if(m_listings, [](const auto& entry) {
    return !entry.second.is_settled || entry.second.changed != content_changed_at(entry.first);
  });
  const auto has_moved = [](const auto& entry) {
    return !std::ranges::equal(entry.second.spelled, entry.second.real, {},
                               [](const std::string& folder) { return (real_path(folder) / "").string(); });
  };
  if (dropped > 0) m_search_paths.clear();
  std::erase_if(m_search_paths, has_moved);
}

FileId FileIndex::id(const std::string& path) {
  const auto [known, is_new] = m_ids.try_emplace(path, static_cast<FileId>(m_files.size()));
  if (is_new) m_files.push_back({path});
  return known->second;
}

FileId FileIndex::resolve(const fs::path& folder, const std::string& spelled) {
  const std::string whole = spelled.starts_with('/') ? spelled : folder.native() + "/" + spelled;
  if (!contains(whole, "./") && !contains(whole, "//") && !whole.ends_with('.')) return id(whole);
  const auto [known, is_new] = m_spellings.try_emplace(whole, 0);
  if (is_new) known->second = id(plain_path(whole));
  return known->second;
}

const FileIndex::File& FileIndex::examined(FileId id) {
  File& file = m_files[id];
  if (file.seen_at == m_refreshed_at) return file;
  file.seen_at = m_refreshed_at;
  const fs::path path = file.path;
  if (file.is_settled && file.changed == content_changed_at(path)) return file;
  // An archive can be larger than the memory that is free.
  const auto text = file.path.ends_with(".a") ? hash_if_readable(path) : read_file(path);
  // The time is read after the text, so that a change during the reading is seen as a late change.
  file.changed = text ? content_changed_at(path) : std::nullopt;
  file.is_settled = is_long_ago(file.changed);
  const std::uint64_t hash = text ? number_hash(file.path + text_hash(*text)) : 0;
  if (std::exchange(file.hash, hash) == hash) return file;
  for (auto& [folders, search] : m_search_paths) search.known.erase(id);
  file.names_beside.clear();
  file.names_anywhere.clear();
  // A precompiled header can be an input too, and is not text.
  const bool is_text = text && !contains(std::string_view(*text).substr(0, 4096), std::string_view("\0", 1));
  file.embeds_files = is_text && memmem(text->data(), text->size(), ".incbin", 7) != nullptr;
  if (is_text) scan_header_names(*text, file.names_beside, file.names_anywhere);
  return file;
}

/// Whether the relative path `name` exists below `folder`, which ends in a slash.
bool FileIndex::holds(std::string folder, std::string_view name) {
  while (!name.empty()) {
    const std::string part(name.substr(0, name.find('/')));
    name.remove_prefix(std::min(name.size(), part.size() + 1));
    const auto [known, is_new] = m_listings.try_emplace(folder);
    Listing& listing = known->second;
    if (is_new) {
      listing.changed = content_changed_at(folder);
      listing.is_settled = is_long_ago(listing.changed);
      if (listing.changed) listing.names = {"", ".", ".."};
      std::error_code unreadable;
      for (const auto& entry : fs::directory_iterator(folder, unreadable))
        listing.names.insert(entry.path().filename());
    }
    if (!listing.names.contains(part)) return false;
    folder.append(part).push_back('/');
  }
  return true;
}

std::uint64_t FileIndex::portable_hash(std::string_view path) const {
  return number_hash(path.starts_with(m_root) ? path.substr(m_root.size()) : path);
}

FileIndex::Alternatives FileIndex::alternatives_of(const File& file, const SearchPath& search) {
  Alternatives found;
  const auto look = [&](const std::string& folder, std::string_view name) {
    if (!holds(folder, name)) return;
    const std::string path = folder + std::string(name);
    found.hash += portable_hash(path);
    found.last_addition = std::max(found.last_addition, placed_at(path).value_or(0));
  };
  // The dependency file does not say through which folder a header was found, so every folder above it counts.
  for (std::size_t i = 0; i < search.real.size(); ++i) {
    const std::string& folder = file.path.starts_with(search.real[i]) ? search.real[i] : search.spelled[i];
    if (!file.path.starts_with(folder)) continue;
    for (std::size_t earlier = 0; earlier < i; ++earlier)
      look(search.real[earlier], std::string_view(file.path).substr(folder.size()));
  }
  const std::string own_folder = file.path.substr(0, file.path.rfind('/') + 1);
  for (const auto& name : file.names_beside) look(own_folder, name);
  for (const auto& name : file.names_anywhere) {
    if (name.starts_with('/')) {
      look("/", name);
      continue;
    }
    look(own_folder, name);
    for (const auto& folder : search.real) look(folder, name);
  }
  return found;
}

Fingerprint FileIndex::fingerprint(const FileIds& files, const FileIds& search) {
  const auto [entry, is_new] = m_search_paths.try_emplace(search);
  SearchPath& folders = entry->second;
  for (const FileId folder : is_new ? search : FileIds{}) {
    folders.spelled.push_back(fs::path(path(folder)) / "");
    folders.real.push_back(real_path(path(folder)) / "");
  }
  Fingerprint print;
  // A folder that is a link can come to point elsewhere.
  for (const auto& folder : folders.real) print.alternatives += portable_hash(folder);
  for (const FileId id : files) {
    const File& file = examined(id);
    const auto [known, is_first] = folders.known.try_emplace(id);
    if (is_first) known->second = alternatives_of(file, folders);
    print.contents += file.hash;
    print.alternatives += known->second.hash;
    print.last_change = std::max(print.last_change, file.changed.value_or(0));
    print.last_addition = std::max(print.last_addition, known->second.last_addition);
    print.is_complete = print.is_complete && file.changed && !file.embeds_files;
  }
  return print;
}

}  // namespace torchmake
