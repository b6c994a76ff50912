// A precompiled header is read before a file's own first line. That gives the same program only if the file would
// have read those headers anyway, and if nothing that comes before them in the file can tell the difference.
//
// So only the opening of a file counts: its #include lines, up to the first macro, pragma or line of code of the
// project's own, or the first include that cannot be followed with certainty. torch's headers and the standard headers
// may be in the opening, because they are written to be included in any order.
#pragma once

#include <functional>
#include <map>

#include "engine/command/compile_command.hpp"
#include "engine/command/include_walk.hpp"

namespace torchmake {

/// A subset of the headers in data/build/precompile.toml, with one bit for each header.
using HeaderSet = std::uint64_t;

/// The headers of a set, in the order in which to include them.
Strings header_names(HeaderSet headers);

/// Whether the macro, given by name or as a -D flag, is known to have no effect on any precompiled header.
bool is_unread_macro(const std::string& name);
bool defines_unread_macro(const std::string& flag);

/// The graph of includes under one set of compiler flags.
class IncludeGraph {
 public:
  IncludeGraph(SourceLibrary& library, const CompileCommand& command);

  /// The headers that may be precompiled for this source. Unset if the source does not exist yet.
  std::optional<HeaderSet> precompilable(const fs::path& source);

  /// The estimated cost of parsing these headers and those that -include names.
  std::int64_t weight(HeaderSet headers);

  const std::vector<fs::path>& forced_paths() const { return m_forced_paths; }

 private:
  /// A walk that has read the command's macros and forced headers.
  IncludeWalk start();
  IncludeWalk walk(std::size_t file);
  /// Reads the opening of one of the project's own files. Returns false if the opening ends inside the file.
  bool read_opening(std::size_t file, IncludeWalk& walk);

  SourceLibrary& m_library;
  IncludeWalker m_walker;
  std::vector<fs::path> m_library_folders;  ///< Those of torch and of the other listed headers.
  std::vector<std::size_t> m_defined;
  std::vector<fs::path> m_forced_paths;
  std::vector<std::size_t> m_forced;
  std::vector<std::size_t> m_forced_closure;
  std::vector<std::vector<std::size_t>> m_closures;  ///< For each listed header, the sorted files that it reads.
  std::map<HeaderSet, std::int64_t> m_weights;
};

/// Chooses the sets worth precompiling. `files` has the usable headers of each source, and `weight` gives a set's
/// parsing cost. The result is sorted by falling cost, and a source uses the first set that is a subset of its own.
std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight);

inline bool is_within(HeaderSet part, HeaderSet whole) { return (part & ~whole) == 0; }

}  // namespace torchmake
