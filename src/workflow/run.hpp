// `run` becomes the user's program, so its process id, streams, terminal, signals and status are simply the program's.
// A detached server serves the launcher for as long as that process lives, and a `ninja` stub on PATH leads to it.
#pragma once

#include <string>

#include "core/model/text.hpp"

namespace torchmake {

/// The hidden option of `run` that calls run_ninja_explained.
inline constexpr const char* k_explained_option = "--explained-ninja";

struct ProgramRequest {
  Strings command;
  std::string python;  ///< Empty: that of the command, else the active one.
  bool yes = false;
  bool plain = false;
  std::string trace;  ///< A file for the timeline of its compiles.
};

/// Returns only if the program cannot start, with a shell's status for that.
int run_program(const ProgramRequest& request);

/// Runs Ninja, and follows its output with the cause if it fails. torch puts that output at the end of its exception.
int run_ninja_explained(const ProgramRequest& request);

}  // namespace torchmake
