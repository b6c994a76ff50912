#pragma once

#include <functional>

#include "engine/shim/shim.hpp"
#include "workflow/backends/stubs.hpp"
#include "workflow/console.hpp"
#include "workflow/launcher.hpp"

namespace torchmake {

/// Tells the shims of one build what to run.
class ShimServer {
 public:
  /// `on_configured` is called once the configuration is complete and is what was asked for.
  ShimServer(const Setup& setup, const Stubs& stubs, Console& console, std::function<void()> on_configured);

  /// What to run in place of Ninja or Make. Throws Stop, before anything is compiled, for a configuration that is not
  /// what was asked for.
  Strings answer(const ShimRequest& request);

  Launcher& launcher() { return m_launcher; }

 private:
  Strings start_cmake_tree(const ShimRequest& request);
  Strings start_extension_module(const ShimRequest& request);
  void accept_configuration(const Findings& faults);

  const Setup& m_setup;
  const Stubs& m_stubs;
  Console& m_console;
  std::function<void()> m_on_configured;
  Launcher m_launcher;
  bool m_configured = false;
};

/// For a call of Ninja on a file that torch's cpp_extension wrote: the call on a copy with the launcher in it.
Strings with_launcher_in_manifest(const ShimRequest& request, const fs::path& launcher);

/// Whether the modules that setup.py last declared have a CUDA source; unknown if it did not get that far.
std::optional<bool> declares_cuda_sources(const Project& project);

}  // namespace torchmake
