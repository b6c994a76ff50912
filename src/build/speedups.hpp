#pragma once

#include "build/choices.hpp"

namespace torchmake {

struct SpeedRequest {
  bool plain = false;
  bool lean = false;
  std::string hosts;
  std::string cache_url;
};

/// How a build is made faster.
struct Speedups {
  Strings cache_command;  ///< What each compile is sent through; may be empty.
  std::vector<Decision> explained;
};

struct BuildRequest;
struct Setup;

/// Fills in `setup.speedups`, and adds the variables that they need.
void choose_speedups(const BuildRequest& request, Setup& setup);

}  // namespace torchmake
