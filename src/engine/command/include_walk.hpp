#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "engine/command/directives.hpp"
#include "sys/files.hpp"

namespace torchmake {

// Finds the headers that a file reads without running the preprocessor, which takes a second for each file. Only the
// includes that are certain to be active are followed. Precompiled headers and the rehearsal both use this.

/// Whether the compiler or the system headers, which are not scanned, may define or test this macro.
inline bool is_system_macro(const std::string& name) { return name.starts_with('_') || name == "NDEBUG"; }

/// An entry of a vector that grows to hold whatever index is asked for.
template <class Value>
Value& grown_entry(std::vector<Value>& values, std::size_t index) {
  if (index >= values.size()) values.resize(2 * index + 1);
  return values[index];
}

/// Numbers and caches the scanned files and the macros in them. All sets of flags share one library.
class SourceLibrary {
 public:
  struct File {
    fs::path path;
    SourceOutline outline;
    std::vector<std::vector<std::size_t>> macros;  ///< The macros that each directive names.
    std::optional<std::int64_t> changed;
  };

  /// A file's definition of a macro for which `is_ignored` holds is dropped.
  explicit SourceLibrary(bool (*is_ignored)(const std::string&) = nullptr) : m_is_ignored(is_ignored) {}

  bool exists(const fs::path& path);
  /// Call this when files may have been generated since the last lookup.
  void forget_absent_files() { m_absent.clear(); }

  /// Whether a file has changed since it was scanned.
  bool is_outdated() const;

  std::optional<std::size_t> find(const fs::path& path);
  const File& file(std::size_t number) const { return m_files.at(number); }
  std::size_t macro(const std::string& name) { return m_macros.try_emplace(name, m_macros.size()).first->second; }

 private:
  bool (*m_is_ignored)(const std::string&);
  std::unordered_set<std::string> m_present;
  std::unordered_set<std::string> m_absent;
  std::unordered_map<std::string, std::size_t> m_numbers;
  std::deque<File> m_files;
  std::unordered_map<std::string, std::size_t> m_macros;
};

/// The result of scanning some files, one after another.
struct IncludeWalk {
  struct Macro {
    Truth defined = Truth::no;
    bool is_set = false;
    std::optional<std::size_t> setter;  ///< The file that set it. Unset for the command line.
  };
  /// A pragma, or a definition of a system macro. Either can change how all the later files are compiled.
  struct Switch {
    const Directive* directive;
    std::size_t file;
    std::size_t files_before;
  };

  bool knows_system_macros = false;  ///< Otherwise a condition on such a macro has an unknown result.
  std::vector<Macro> macros;
  /// Adds a file to `files`. Returns false if it is there already.
  bool enter(std::size_t file);

  std::vector<std::size_t> files;     ///< In the order in which they were opened.
  std::vector<std::size_t> position;  ///< For each file of the library, its 1-based index in `files`, or 0.
  /// Each file that tested a macro, with the other file that had set it.
  std::vector<std::pair<std::size_t, std::size_t>> macro_uses;
  std::vector<Switch> switches;
  std::set<std::string> missing;  ///< The included names that are nowhere on the search path.

  void define(std::size_t macro) { grown_entry(macros, macro) = {Truth::yes, true}; }
};

/// Follows includes along one search path.
class IncludeWalker {
 public:
  struct Folder {
    fs::path path;
    bool is_read = true;  ///< False for the compiler's own folders, whose headers are taken to be complete.
  };

  IncludeWalker(SourceLibrary& library, std::vector<Folder> folders)
      : m_library(library), m_folders(std::move(folders)) {}

  /// The file that an include names, unless it is missing or not scanned. `beside` is searched first, if not empty.
  std::optional<std::size_t> resolve(const std::string& name, const fs::path& beside);
  /// Reads a file and what it includes. A file that this walk has read already is skipped.
  void visit(std::size_t file, IncludeWalk& walk);

 private:
  SourceLibrary& m_library;
  std::vector<Folder> m_folders;
  std::unordered_map<std::string, const Folder*> m_folder_of;
  std::unordered_map<const Directive*, std::optional<std::size_t>> m_targets;
};

}  // namespace torchmake
