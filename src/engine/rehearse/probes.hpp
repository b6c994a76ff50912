// A link is the last step and cannot run early. But most of what breaks one is already there: the linker, its options
// and the libraries from outside. So each link is tried with those alone.
#pragma once

#include "engine/rehearse/waves.hpp"

namespace torchmake {

/// A link's command, less what the build has yet to make.
struct OutsideLink {
  std::size_t step = 0;
  Strings words;      ///< Without -o.
  Strings libraries;  ///< Those that could be found, as files.
  Strings names;      ///< What a linker would call each library in a message.
  bool is_shared = false;

  /// The command, with `first` before its libraries.
  Strings command(const Strings& first, const fs::path& output) const;
};

/// Those of the due links.
std::vector<OutsideLink> outside_links(const BuildGraph& graph);

/// Throws RehearsedFault for a link that must fail.
void try_links(Waves& waves, const std::vector<OutsideLink>& links);

/// The smallest few of a link's objects whose sources have one of these identifiers.
StepIds objects_that_mention(const Waves& waves, std::size_t link,
                             const std::set<std::string, std::less<>>& identifiers);

/// Compiles an empty file with each set of flags, and returns a real step of each set that failed. Throws
/// RehearsedFault at once where that step's own command fails with the same words.
StepIds try_flag_sets(Waves& waves, const std::vector<StepIds>& sets);

/// The compiler and flags of a step, applied to a file of this text in the scratch folder. The result goes to
/// `output` there.
CompileCommand with_probe_source(const Waves& waves, std::size_t step, std::string_view text,
                                 const std::string& output);

/// Throws RehearsedFault for a library that calls one OpenMP runtime and is linked with another.
void try_openmp(Waves& waves, const std::vector<OutsideLink>& links);

struct IncludeScan {
  /// For each header that is nowhere on the search path and that no step makes, a small step that seems to need it.
  std::map<std::string, std::size_t> missing;
  /// For each file that was reached, a small step that reads it.
  std::map<std::string, std::size_t> readers;
};

IncludeScan scan_includes(const Waves& waves, const std::vector<StepIds>& sets);

}  // namespace torchmake
