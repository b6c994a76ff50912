// Which versions work together. The candidates are the tables' rows, and `check` says which of them hold.
#pragma once

#include <string>
#include <vector>

#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "core/knowledge/recipe.hpp"

namespace torchmake {

struct NamedGpu {
  std::string name;
  GpuModel model;
};

struct PlanRequest {
  std::vector<NamedGpu> gpus;
  Facts machine;  ///< Its GPUs are ignored. Linux is assumed, on x86-64 unless a GPU implies another CPU.
  std::string torch;
  std::string cuda;
  Strings with;
  const Recipes* recipes = &builtin_recipes();  ///< Those that `with` may name.
  bool any_gpu = false;                         ///< With no GPU named, plan for CUDA and not for the CPU.
};

enum class PlanKind { wheel, source };

struct Plan {
  PlanKind kind = PlanKind::wheel;
  Variables versions;  ///< torch, cuda, rocm, cudnn, gcc, python, driver, sysroot, jetpack: those that apply.
  Strings needs;       ///< What the commands cannot supply, such as a newer driver.
  Strings gives_up;
  Strings notes;  ///< Where it rests on something unverified, and what `check` warns of.
  Actions steps;
  Variables env;  ///< The variables that the steps set.
  Facts facts;    ///< The machine as it will be, which is what `check` judged.
};

using Plans = std::vector<Plan>;

struct PlanResult {
  Plans plans;  ///< Wheels first.

  // When there are none:
  Strings clash;  ///< Constraints that cannot all hold, none of which could be left out.
  Strings reasons;
  Findings findings;  ///< The reasons that `check` gave.
  Strings dropped;    ///< What `nearest` does without.
  Plans nearest;
};

/// The GPUs that the facts name. Throws InputError if one is unknown, or its name covers several chips.
std::vector<NamedGpu> gpus_among(const Facts& facts);

/// Throws InputError for a release that never existed, or a project that is not known.
PlanResult make_plans(const Problems& problems, const PlanRequest& request);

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
