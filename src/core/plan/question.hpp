#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace torchmake {

/// `plan`'s options, as they were typed on the command line or in the page. An empty one was not given.
struct PlanQuestion {
  Strings gpus;
  Strings with;
  std::string torch;
  std::string cuda;
  std::string os;
  std::string cpu;
  std::string glibc;
  std::string driver;
  std::string jetpack;
};

/// What the question says outranks `described`, the facts of its machine. Throws InputError.
PlanRequest plan_request(const PlanQuestion& question, Facts described);

}  // namespace torchmake
