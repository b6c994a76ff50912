// PyTorch's entry points hard-code how they call Ninja and the compilers, so a build is joined from below: stubs in
// the build folder stand in for those programs, and ask the running `build` what to run. With none running they
// pass straight through, so the tree keeps building with the stock command, even once torchmake is gone.
#pragma once

#include <string_view>

#include "sys/process.hpp"

namespace torchmake {

/// The first argument that makes this program a shim.
inline constexpr std::string_view k_shim_argument = "--shim";

// Set for the children of a running build: where it listens, and the program that the stubs call.
inline constexpr const char* k_socket_variable = "TORCHMAKE_SOCKET";
inline constexpr const char* k_program_variable = "TORCHMAKE_PROGRAM";

/// A socket's path holds about 100 bytes, so the folder above its own must be no longer than this.
inline constexpr std::size_t k_longest_socket_parent = 79;

enum class Shim {
  build_tool,
  launcher,
  miss,    ///< The launcher, as ccache calls it back.
  report,  ///< A launcher, after an attempt.
};

struct ShimRequest {
  Shim shim = Shim::launcher;
  fs::path folder;
  int process = 0;
  int outer = 0;    ///< The launcher that this one runs below, if any.
  Strings command;  ///< What would run without torchmake.
  Output result;    ///< In a report; with only the end of `err`.
};

struct ShimReply {
  enum class Verb {
    refuse,
    become,
    attempt,  ///< Run the command, hold back what it prints, and report.
    finish,   ///< End as the last attempt did.
  };

  Verb verb = Verb::refuse;
  Strings command;
  Variables variables;
};

/// The stub of a launcher; or of a build tool, given the real one.
std::string stub_text(Shim shim, const fs::path& build_tool = {});

ShimRequest decode_request(std::string_view line);
std::string encode_reply(const ShimReply& reply);

/// The shim's main function. `arguments` follow k_shim_argument.
int run_shim(const Strings& arguments);

}  // namespace torchmake
