#pragma once

#include <stdexcept>

#include "core/model/finding.hpp"

namespace torchmake {

/// Wrong usage or unreadable input. The command ends with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The system refused something that the command needs. The command ends with status 1.
struct SystemError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Abandons a build. The findings say why.
struct Stop : std::exception {
  explicit Stop(Findings reasons) : findings(std::move(reasons)) {}
  explicit Stop(const Finding& reason) : findings{reason} {}

  Findings findings;
};

/// Abandons a build because the user pressed Ctrl-C.
struct Interrupted : std::exception {};

/// Abandons a build because its time limit is near.
struct OutOfTime : std::exception {};

}  // namespace torchmake
