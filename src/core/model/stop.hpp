#pragma once

#include <exception>
#include <utility>

#include "core/model/finding.hpp"

namespace torchmake {

/// Abandons a build, with the reason.
struct Stop : std::exception {
  explicit Stop(Findings reasons) : findings(std::move(reasons)) {}
  explicit Stop(const Finding& reason) : findings{reason} {}

  Findings findings;
};

/// Abandons a build because the user said so.
struct Interrupted : std::exception {};

/// Abandons a build because its time limit is near.
struct OutOfTime : std::exception {};

}  // namespace torchmake
