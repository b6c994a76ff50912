// Rules cover only known failures, and Ninja has no priorities, so a fault in its last step can take hours to show. A
// rehearsal is a process that runs the riskiest steps of the real graph first, and then executes the real Ninja
// command.
#pragma once

#include <string_view>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The first argument that makes this program a rehearsal.
inline constexpr std::string_view k_rehearse_argument = "--rehearse";

/// A command that rehearses and then executes `ninja_command`. `root` holds the sources, and `state` the build logs.
Strings with_rehearsal(const Strings& ninja_command, const fs::path& root, const fs::path& state);

/// The rehearsal's main function. `arguments` follow k_rehearse_argument.
int run_rehearsal(const Strings& arguments);

}  // namespace torchmake
