// PyTorch's build scripts hard-code how they call Ninja and the compilers. So stub scripts in the build folder stand in
// for those programs. Each starts a shim (`torchmake --shim`), which asks the running `build` what to run. If no build
// is running, a stub runs the real program, so the stock command still works, even after torchmake is uninstalled.
#pragma once

#include <string_view>

#include "sys/process.hpp"

namespace torchmake {

/// The first argument that makes this program a shim.
inline constexpr std::string_view k_shim_argument = "--shim";

// Set for the children of a running build: where it listens, and the program that the stubs call.
inline constexpr const char* k_socket_variable = "TORCHMAKE_SOCKET";
inline constexpr const char* k_program_variable = "TORCHMAKE_PROGRAM";

enum class Shim {
  build_tool,
  launcher,
  miss,    ///< The launcher, as ccache calls it back.
  task,    ///< One task of a step that was split into several. Its command is the task's number.
  report,  ///< A launcher or a task, after an attempt.
};

struct ShimRequest {
  Shim shim = Shim::launcher;
  fs::path folder;
  int process = 0;
  int outer = 0;    ///< The launcher that this one runs below, if any.
  Strings command;  ///< What would run without torchmake.
  Output result;    ///< In a report; with only the end of `err`.
  Variables
      environment;  ///< Without the socket, so that no command of the server's can call the server. Not in a report.

  Command call() const { return {command, environment, folder}; }
};

struct ShimReply {
  enum class Verb {
    refuse,
    become,
    attempt,   ///< Run the command, hold back what it prints, and report.
    delegate,  ///< Like `attempt`, but the command may call the build back, as ccache does on a miss.
    finish,    ///< Exit with the output and status of the last attempt.
  };

  Verb verb = Verb::refuse;
  Strings command;
  Variables variables;
};

/// The stub that ccache calls on a miss. It is found on PATH, because ccache splits its setting at spaces.
inline constexpr const char* k_miss_stub = "torchmake-miss";

/// Writes the stubs into `folder`, and puts that first on the PATH of `environment`. `build_tools` gives the real
/// program behind each stub of Ninja or Make. The launcher's stub is `folder / "launch"`.
void install_stubs(const fs::path& folder, const Variables& build_tools, Variables& environment);

/// The command that starts a shim for each of a step's tasks, and waits for them all.
Strings command_for_tasks(std::size_t count);

ShimRequest decode_request(std::string_view line);
std::string encode_reply(const ShimReply& reply);

/// The shim's main function. `arguments` follow k_shim_argument.
int run_shim(const Strings& arguments);

}  // namespace torchmake
