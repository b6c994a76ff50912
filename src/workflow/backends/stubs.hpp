#pragma once

#include "workflow/configure/config.hpp"

namespace torchmake {

/// The shims' way into one build.
struct Stubs {
  fs::path launcher;
  fs::path make_program;  ///< The stub of Ninja, or of Make.
  Variables environment;  ///< The build's, with what makes it call the stubs.
};

/// Writes the launcher's stubs into `folder`, which has to be on PATH, and returns the one that wraps a command.
fs::path write_launcher_stubs(const fs::path& folder);

/// Writes the stubs into the state folder, and notes in the record which Ninja they call.
Stubs write_stubs(const Setup& setup, const Variables& cache, Record& record);

}  // namespace torchmake
