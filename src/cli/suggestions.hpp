// What to say of a word on the command line that means nothing.
#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace torchmake {

std::string no_such_command(const std::string& typed);

/// The message for a command line that the parser refused.
std::string usage_error(const CLI::App& program, const CLI::ParseError& error);

}  // namespace torchmake
