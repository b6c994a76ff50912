#pragma once

#include "supply/python/dependencies.hpp"
#include "workflow/build.hpp"
#include "workflow/install.hpp"

namespace torchmake {

/// What the stages of one pass share.
struct BuildContext {
  const BuildRequest& request;
  const BuildConfig& config;
  const PythonEnv& python;
  PendingInstall& pending;
  Console& console;
  Supervisor& supervisor;
  BuildOutcome& outcome;

  /// Runs a stage. If it fails, throws Stop with the cause that the log shows.
  void run(const Stage& stage) const;
};

class Backend;

/// Runs the project's own build through the stubs.
void compile_project(const BuildContext& build, const Backend& backend, Record record);

/// Keeps what was compiled, tries it, and then installs it if that was asked for. Throws Stop if it does not work.
void deliver_and_verify(const BuildContext& build);

/// Renames a wheel to say what it was built for, as in
/// tiny-1.0-0torch2.6.0_cu124_cxx11abi0_sm80.90-cp311-cp311-linux_x86_64.whl. A wheel's name otherwise tells nothing of
/// torch. The build tag is its one free field, and unlike a local version it changes no metadata, so every pin holds.
fs::path name_wheel(const fs::path& wheel, const BuildConfig& config);

}  // namespace torchmake
