// A precompiled header is read before a file's own first line. That gives the same program only if the file would
// have read those headers anyway, and under the same macros.
#pragma once

#include <functional>
#include <map>

#include "engine/command/compile_command.hpp"
#include "engine/command/include_walk.hpp"

namespace torchmake {

/// A choice among the headers of data/build/precompile.toml, a bit for each.
using HeaderSet = std::uint64_t;

/// The headers of a set, in the order in which to include them.
Strings header_names(HeaderSet headers);

/// Whether no precompiled header depends on this macro, or on the one that this -D flag defines.
bool is_unread_macro(const std::string& name);
bool defines_unread_macro(const std::string& flag);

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
  IncludeWalk walk(std::size_t file);

  SourceLibrary& m_library;
  IncludeWalker m_walker;
  std::vector<std::size_t> m_defined;
  std::vector<fs::path> m_forced_paths;
  std::vector<std::size_t> m_forced;
  std::vector<std::size_t> m_forced_closure;
  std::vector<std::vector<std::size_t>> m_closures;  ///< For each header of the list, the files that it reads, sorted.
  std::map<HeaderSet, std::int64_t> m_weights;
};

/// Which sets are worth precompiling for files that could use these, given what a set costs to parse.
/// The heaviest comes first, and a file takes the first that is within its own.
std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight);

inline bool is_within(HeaderSet part, HeaderSet whole) { return (part & ~whole) == 0; }

}  // namespace torchmake
