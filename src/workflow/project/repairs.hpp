// A repair that changes how a tree is built is kept in its record, so that the same command resumes without
// configuring or compiling again.
#pragma once

#include <vector>

#include "core/model/finding.hpp"

namespace torchmake {

/// One lasting change to a build.
struct Repair {
  std::string problem;  ///< The id of the finding that it answers.
  std::string text;
  Variables set;  ///< An empty value unsets. "${NAME}" in NAME's value stands for what it would hold otherwise.
  Strings amendments;
  Variables replaced;   ///< What the user had in the variables that it sets.
  std::string context;  ///< The VariableSources::context that it was made in, if that is known.
};

/// What the repairs so far have changed about a build. Each pass of the build is configured from one of these.
struct Repairs {
  std::vector<Repair> made;         ///< Oldest first.
  std::string stale_configuration;  ///< Why the CMake cache has to be removed, if it does.
  Strings waived;                   ///< The findings that removing the cache will solve.

  /// The flags for amend_command().
  Strings amendments() const;
  /// The variables that the repairs set, on top of those that the user has `given`. An empty value unsets.
  Variables variables(const Variables& given) const;
};

/// Whether `value` only adds to what the variable holds.
bool adds_to(const std::string& name, const std::string& value);

/// Whether a repair from an earlier build still applies: the environment is the same, the user has not changed its
/// variables, and the tools that it names still exist.
bool still_applies(const Repair& repair, const Variables& asked);

}  // namespace torchmake
