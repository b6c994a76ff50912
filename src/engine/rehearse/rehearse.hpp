// Rules only hold known failures, and Ninja takes no priorities: a fault in its last step shows after hours. So before
// the real call, a process of its own does the riskiest steps of the real graph, and then becomes the real Ninja.
#pragma once

#include <string_view>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The first argument that makes this program a rehearsal.
inline constexpr std::string_view k_rehearse_argument = "--rehearse";

/// A command that rehearses, and then becomes `ninja_command`. `root` holds the sources, `state` what is remembered.
Strings with_rehearsal(const Strings& ninja_command, const fs::path& root, const fs::path& state);

/// The rehearsal's main function. `arguments` follow k_rehearse_argument.
int run_rehearsal(const Strings& arguments);

}  // namespace torchmake
