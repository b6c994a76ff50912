#pragma once

#include <optional>
#include <string>

#include "build/repair.hpp"
#include "build/speedups.hpp"
#include "sys/files.hpp"

namespace torchmake {

enum class Mode { install, develop, wheel };

struct BuildRequest {
  fs::path source;
  Mode mode = Mode::install;
  std::string python;
  Variables flags;  ///< --arch and --jobs, as the variables that they stand for.
  Strings waived;
  std::string command;  ///< What the user typed, for advice.
  bool yes = false;
  bool dry_run = false;
  bool no_fix = false;
  SpeedRequest speed;
  Strings nodes;                   ///< --for: snapshots' files, or GPUs' names.
  std::optional<double> deadline;  ///< When to have stopped, by now_seconds().
  Repairs repairs;
};

}  // namespace torchmake
