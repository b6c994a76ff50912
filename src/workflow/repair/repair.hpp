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
  Variables replaced;  ///< What the user had in the variables that it sets.
};

/// What the repairs so far have changed about a build.
struct Repairs {
  Variables set;  ///< These outrank flags, the user's variables and the last build.
  Strings unset;
  Strings amendments;  ///< Flags for amend_command().
  std::vector<Repair> made;
  Variables replaced;  ///< What the user asks for in the variables that are set or unset; may be empty values.
  std::string stale_configuration;  ///< Why the CMake cache has to go, if it does.

  Variables applied_to(Variables variables) const;
};

/// Whether `value` keeps what the variable held, and only adds to it.
bool adds_to(const std::string& name, const std::string& value);

/// The sum of the repairs, oldest first, over the variables that the user `asked` for.
Repairs combine_repairs(std::vector<Repair> made, const Variables& asked);

/// Whether a repair of an earlier build still stands: the user has said nothing new about its variables, and the
/// tools that it names are still there.
bool still_stands(const Repair& repair, const Variables& asked);

}  // namespace torchmake
