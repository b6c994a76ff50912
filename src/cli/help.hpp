// What the parser has been told, for people to read. The man page and docs/commands.md are made from its JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace torchmake {

/// An option, or an argument, which has no names.
struct OptionHelp {
  Strings names;      ///< "-j", "--jobs".
  std::string value;  ///< "N"; empty for a flag.
  std::string kinds;  ///< What the value may be: "FILE|GPU". An argument has its own name for that, unless told.
  std::string text;
};

/// The command's own, less the hidden ones. For the program itself, those that every command takes.
std::vector<OptionHelp> options_of(const CLI::App& command);

Strings command_names();

/// The help of a command, or of the whole program.
Result help_result(const CLI::App& command);

}  // namespace torchmake
