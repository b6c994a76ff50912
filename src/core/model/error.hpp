#pragma once

#include <stdexcept>

namespace torchmake {

/// Wrong usage or unreadable input: the command ends with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The system refused something that the command cannot do without: it ends with status 1.
struct SystemError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace torchmake
