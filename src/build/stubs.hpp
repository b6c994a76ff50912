#pragma once

#include "build/setup.hpp"

namespace torchmake {

/// The shims' way into one build.
struct Stubs {
  fs::path launcher;
  fs::path make_program;  ///< The stub of Ninja, or of Make.
  Strings cache_command;  ///< What each compile is sent through; may be empty.
  Variables environment;  ///< The build's, with what makes it call the stubs.
};

/// Writes the stubs into the state folder, and notes in the record which Ninja they call.
Stubs write_stubs(const Setup& setup, const Variables& cache, Record& record);

}  // namespace torchmake
