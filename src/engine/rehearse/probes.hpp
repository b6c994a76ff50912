// A probe is a test compile or link with a real step's options, whose output is discarded. A real link cannot run
// early, but most causes of link errors are present from the start: the linker, its options and the external libraries.
#pragma once

#include "engine/rehearse/waves.hpp"

namespace torchmake {

/// A link command without the objects and libraries that the build itself makes.
struct LinkProbe {
  std::size_t step = 0;
  Strings words;      ///< Without -o.
  Strings libraries;  ///< The paths of the libraries that were found.
  Strings names;      ///< The ways in which a linker's message may name each library.
  bool is_shared = false;

  /// The command, with `first` before its libraries.
  Strings command(const Strings& first, const fs::path& output) const;
};

/// A probe for each link that is due.
std::vector<LinkProbe> link_probes(const BuildGraph& graph);

/// Runs the probes. Throws RehearsedFault if a real link is certain to fail.
void try_links(Waves& waves, const std::vector<LinkProbe>& links);

/// The few smallest compiles of a link whose sources contain one of these identifiers.
StepIds objects_that_mention(const Waves& waves, std::size_t link,
                             const std::set<std::string, std::less<>>& identifiers);

/// Compiles a tiny file with each set of flags, and returns one real step from each set that failed. Throws
/// RehearsedFault at once if the real command of the first such step fails with the same error.
StepIds try_flag_sets(Waves& waves, const std::vector<StepIds>& sets);

/// A step's compile command, changed to compile `text` to the file `output` in the scratch folder.
CompileCommand with_probe_source(const Waves& waves, std::size_t step, std::string_view text,
                                 const std::string& output);

/// Throws RehearsedFault for a library that calls one OpenMP runtime and is linked with another.
void try_openmp(Waves& waves, const std::vector<LinkProbe>& links);

struct IncludeScan {
  /// For each header that is nowhere on the search path and that no step makes, a small step that seems to need it.
  std::map<std::string, std::size_t> missing;
  /// For each file that was reached, a small step that reads it.
  std::map<std::string, std::size_t> readers;
};

IncludeScan scan_includes(const Waves& waves, const std::vector<StepIds>& sets);

}  // namespace torchmake
