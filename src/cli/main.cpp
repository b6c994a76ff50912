#include <iostream>

#include "cli/command_line.hpp"
#include "engine/rehearse/rehearse.hpp"
#include "engine/shim/shim.hpp"
#include "sys/environment.hpp"
#include "sys/guard.hpp"
#include "sys/terminal.hpp"

int main(int argc, char** argv) try {
  using namespace torchmake;
  // The shim runs once for every compile, so it starts before anything is set up.
  if (argc > 1 && argv[1] == k_shim_argument) return run_shim({argv + 2, argv + argc});
  if (argc > 1 && argv[1] == k_guard_argument) return run_guardian({argv + 2, argv + argc});
  if (argc > 1 && argv[1] == k_rehearse_argument) return run_rehearsal({argv + 2, argv + argc});
  reserve_streams();
  leave_uvx_venv();
  handle_signals();
  return run_command_line(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "torchmake: " << error.what() << '\n';
  return 2;
}
