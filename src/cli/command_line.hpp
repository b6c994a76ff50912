#pragma once

namespace torchmake {

/// Parses the command line, runs the command, prints its result, and returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace torchmake
