// A precompiled header is read before a file's own first line. That gives the same program only if the file would
// have read those headers anyway, and under the same macros. This finds out without running the preprocessor, which
// takes a second a file: it follows only the includes that are sure to be taken.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "engine/command/compile_command.hpp"
#include "engine/command/directives.hpp"

namespace torchmake {

/// A choice among the headers of data/build/precompile.toml, a bit for each.
using HeaderSet = std::uint64_t;

/// The headers of a set, in the order in which to include them.
Strings header_names(HeaderSet headers);

/// Whether this -D flag's macro is one that no precompiled header depends on.
bool defines_unread_macro(const std::string& flag);

/// The files that have been read, numbered, with their macros. One serves all flag sets.
class SourceLibrary {
 public:
  struct File {
    fs::path path;
    SourceOutline outline;
    std::vector<std::vector<std::size_t>> macros;  ///< Those that each directive names.
  };

  std::optional<std::size_t> find(const fs::path& path);
  const File& file(std::size_t number) const { return m_files.at(number); }
  std::size_t macro(const std::string& name) { return m_macros.try_emplace(name, m_macros.size()).first->second; }

 private:
  std::unordered_map<std::string, std::optional<std::size_t>> m_numbers;
  std::unordered_map<std::size_t, File> m_files;
  std::unordered_map<std::string, std::size_t> m_macros;
};

/// The includes as one set of flags resolves them.
class IncludeGraph {
 public:
  IncludeGraph(SourceLibrary& library, const CompileCommand& command);

  /// The headers that may be precompiled for this source. Nothing if it must be compiled as it stands.
  std::optional<HeaderSet> precompilable(const fs::path& source);

  /// What these headers, with the forced ones, cost to parse.
  std::int64_t weight(HeaderSet headers);

  const std::vector<fs::path>& forced_paths() const { return m_forced_paths; }

 private:
  struct Walk;

  std::optional<std::size_t> resolve(const std::string& name, const fs::path& beside);
  Walk walk(std::size_t file);
  void visit(std::size_t number, Walk& walk);

  SourceLibrary& m_library;
  std::vector<fs::path> m_folders;
  std::vector<std::size_t> m_defined;
  std::vector<fs::path> m_forced_paths;
  std::vector<std::size_t> m_forced;
  std::vector<std::size_t> m_forced_closure;
  std::vector<std::vector<std::size_t>> m_closures;  ///< For each header of the list, the files that it reads, sorted.
  std::unordered_map<std::string, std::optional<std::size_t>> m_resolved;
  std::unordered_map<const Directive*, std::optional<std::size_t>> m_targets;
  std::map<HeaderSet, std::int64_t> m_weights;
};

/// Which sets are worth precompiling for files that could use these, given what a set costs to parse.
/// The heaviest comes first, and a file takes the first that is within its own.
std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight);

inline bool is_within(HeaderSet part, HeaderSet whole) { return (part & ~whole) == 0; }

}  // namespace torchmake
