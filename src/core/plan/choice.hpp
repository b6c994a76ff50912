// The search's working state, shared by this folder's files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace torchmake {

/// One machine to plan for. A Jetson with an unknown JetPack gives one machine for each possible JetPack.
struct TargetMachine {
  const Problems& problems;
  const PlanRequest& request;
  Facts fixed;      ///< What no plan changes: the system, the CPU, glibc and the GPUs.
  Facts installed;  ///< What a plan keeps if it can: the driver, toolkit, compiler and Python.
  Archs archs;
  Strings targets;  ///< The AMD GPUs. Empty if there is an NVIDIA GPU.
  const Row* jetpack = nullptr;
  std::vector<const Recipe*> companions;  ///< The projects of --with. Each has a `plan`.

  bool is_on(std::string_view system) const { return fixed.is("os.name", system); }
};

/// The versions for one plan. An empty version is not chosen yet, or does not apply.
struct Choice {
  PlanKind kind = PlanKind::wheel;
  const Row* release = nullptr;  ///< A row of torch.toml. A version newer than the table gets the last row.
  const Row* toolkit = nullptr;  ///< A row of cuda.toml, chosen in the same way.
  const Row* wheel = nullptr;
  std::string torch;
  std::string cuda;
  std::string rocm;
  std::string python;
  std::string driver;
  std::string gcc;
  std::string cudnn;
  std::string sysroot;  ///< The glibc whose headers replace the system's.
  Archs archs;
  bool is_official = false;  ///< PyTorch itself builds this release with this toolkit.
  bool keeps_driver = true;
  bool keeps_python = false;
  bool keeps_toolkit = false;
  bool keeps_gcc = false;
  bool keeps_cudnn = false;
  Variables env;
  Strings gives_up;
  Findings warnings;
};

/// Why choices were rejected, without repeats.
struct Rejections {
  Strings reasons;
  Findings findings;

  void add(const std::string& reason);
  void add(const Finding& finding);
};

// target_machine.cpp
std::vector<TargetMachine> machines_for(const Problems& problems, const PlanRequest& request, Rejections& rejections);

// candidates.cpp: every release with every toolkit, best first, with its Python and driver.
std::vector<Choice> candidates(const TargetMachine& machine, PlanKind kind, Rejections& rejections);

// judge.cpp
/// Whether anything is compiled.
bool compiles(const TargetMachine& machine, const Choice& choice);
bool is_compiled(const Recipe& companion, const Choice& choice);
bool takes_toolkit_from_conda(const TargetMachine& machine, const Choice& choice);
Facts facts_of_choice(const TargetMachine& machine, const Choice& choice);
/// Whether `check` finds no error, after turning off optional parts and replacing glibc's headers where that helps.
bool passes_check(const TargetMachine& machine, Choice& choice, Rejections& rejections);
/// Adds a compiler and a cuDNN release to a candidate. Returns nothing if the candidate cannot work.
std::optional<Choice> complete(const TargetMachine& machine, Choice choice, Rejections& rejections);

// search.cpp
Plans search_plans(const Problems& problems, const PlanRequest& request, Rejections& rejections);

// describe.cpp and steps.cpp
Plan describe(const TargetMachine& machine, const Choice& choice);
void add_steps(const TargetMachine& machine, const Choice& choice, Plan& plan);

}  // namespace torchmake
