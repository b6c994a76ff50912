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

}  // namespace torchmake
