#pragma once

#include <string>

#include "workflow/configure/choices.hpp"
#include "workflow/configure/request.hpp"
#include "workflow/project/record.hpp"

namespace torchmake {

/// Everything about a build that is settled before anything is written.
struct Setup {
  Project project;
  Options options;
  Choices choices;
  Speedups speedups;
  Repairs repairs;
  Facts facts;
  Variables variables;    ///< What a stock command would need set to make the same build.
  Variables environment;  ///< The user's, with those variables.

  std::string python() const { return facts.text("python.path"); }
};

/// Probes the machine and makes the choices. Throws Stop where no build is possible.
Setup set_up(const BuildRequest& request, const Project& project, const Record& record);

/// The facts by which the build is foreseen: those of the machine that the result is meant for.
Facts facts_to_judge(const BuildRequest& request, const Setup& setup);

}  // namespace torchmake
