#pragma once

#include <map>
#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// The commands that carry out a fix, for the shell, package manager and build command that the facts describe.
Strings fix_commands(const Fix& fix, const Facts& facts);

/// What comes before building again.
struct Preparation {
  Strings commands;
  Variables variables;
};

/// One command that installs the packages, with the manager that suits the facts; none if no listed one does.
Strings install_commands(const std::map<std::string, std::string>& packages, const Facts& facts);

/// How to get and select the tool in `fix.use`. Empty where that takes more than a command, as with Visual Studio.
Preparation prepare_tool(const Fix& fix, const Facts& facts);

}  // namespace torchmake
