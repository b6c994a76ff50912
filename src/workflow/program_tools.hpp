#pragma once

#include <string>

#include "core/model/facts.hpp"
#include "workflow/console.hpp"

namespace torchmake {

/// What a program that compiles as it runs will find.
struct ProgramSetting {
  Facts facts;
  Variables environment;
};

/// This machine, as a place to compile extensions of this Python's torch.
Facts probe_for_program(const std::string& python, const Variables& environment);

/// Gives the program the tools that a build would get. Nothing is asked and nothing stops it, since it may never
/// compile: what cannot be mended without `yes` is only said.
ProgramSetting supply_program_tools(const std::string& python, bool yes, Console& console);

}  // namespace torchmake
