#pragma once

#include "model/finding.hpp"

namespace torchmake {

/// What the repairs so far have changed about a build.
struct Repairs {
  Variables set;  ///< These outrank flags, the user's variables and the last build.
  Strings unset;
};

}  // namespace torchmake
