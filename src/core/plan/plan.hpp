// Finds versions that work together. The candidates come from the tables, and `check` decides which of them work.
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
  Facts machine;  ///< GPU facts are ignored. The default is Linux, on x86-64 unless a GPU implies another CPU.
  std::string torch;
  std::string cuda;
  Strings with;
  const Recipes* recipes = &builtin_recipes();  ///< The recipes that `with` may name.
  bool any_gpu = false;                         ///< With no GPU named, plan for CUDA and not for the CPU.
};

enum class PlanKind { wheel, source };

struct Plan {
  PlanKind kind = PlanKind::wheel;
  Variables versions;  ///< torch, cuda, rocm, cudnn, gcc, python, driver, sysroot, jetpack: those that apply.
  Strings needs;       ///< What the commands cannot supply, such as a newer driver.
  Strings gives_up;
  Strings notes;  ///< The plan's unverified assumptions, and the warnings from `check`.
  Actions steps;
  Variables env;  ///< The variables that the steps set.
  Facts facts;    ///< The machine after the steps have run. `check` judged these facts.
};

using Plans = std::vector<Plan>;

struct PlanResult {
  Plans plans;  ///< Wheels first.

  // These fields are set when there is no plan:
  Strings clash;  ///< A minimal set of constraints that conflict.
  Strings reasons;
  Findings findings;  ///< The reasons that `check` gave.
  Strings dropped;    ///< The constraints that `nearest` leaves out.
  Plans nearest;
};

/// The GPUs that the facts name. Throws InputError if a GPU is unknown, or if its name covers several chips.
std::vector<NamedGpu> gpus_among(const Facts& facts);

/// Throws InputError for a release that never existed, or a project that is not known.
PlanResult make_plans(const Problems& problems, const PlanRequest& request);

/// The options of `plan`, as typed on the command line or in the web page. An empty option was not given.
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

/// The options take priority over `described`, the facts of the machine. Throws InputError.
PlanRequest plan_request(const PlanQuestion& question, Facts described);

}  // namespace torchmake
