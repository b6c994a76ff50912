// Help texts and usage errors. The man page and docs/commands.md are generated from the help's JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace torchmake {

/// An option or a positional argument. A positional argument has no `names`.
struct OptionHelp {
  Strings names;      ///< "-j", "--jobs".
  std::string value;  ///< "N"; empty for a flag.
  std::string kinds;  ///< The kinds of value accepted: "FILE|GPU". For an argument, the default is its name.
  std::string text;
};

/// The command's options, without the hidden options. For the program itself, the options that every command takes.
std::vector<OptionHelp> options_of(const CLI::App& command);

Strings command_names();

/// The help of a command, or of the whole program.
Result help_result(const CLI::App& command);

/// The message for an unknown command, with a suggestion if the word resembles a command.
std::string no_such_command(const std::string& typed);

/// The message for a command line that the parser refused.
std::string usage_error(const CLI::App& program, const CLI::ParseError& error);

}  // namespace torchmake
