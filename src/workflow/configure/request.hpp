#pragma once

#include <optional>
#include <string>

#include "core/model/facts.hpp"
#include "host/settings/options.hpp"
#include "supply/python/pip.hpp"
#include "sys/files.hpp"
#include "workflow/configure/speedups.hpp"
#include "workflow/repair/repair.hpp"

namespace torchmake {

enum class Mode { install, develop, wheel };

struct BuildRequest {
  fs::path source;
  std::string origin;              ///< An argument of `build` that names the same source again.
  bool with_dependencies = false;  ///< Offer to install what the package needs, as pip would.
  Strings built_with;              ///< The packages that the same command builds, which pip must not be asked for.
  PipSettings pip;
  Mode mode = Mode::install;
  std::string python;
  Variables flags;  ///< --arch and --jobs, as the variables that they stand for.
  Strings waived;
  std::string command;  ///< What the user typed, for advice.
  bool yes = false;
  bool dry_run = false;
  bool no_fix = false;
  SpeedRequest speed;
  std::vector<Facts> nodes;        ///< --for: the machines that the result is meant for.
  Options settings;                ///< The variables that torchmake.toml gives.
  std::optional<double> deadline;  ///< When to have stopped, by now_seconds().
  Repairs repairs;
};

}  // namespace torchmake
