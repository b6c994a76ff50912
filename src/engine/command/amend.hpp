// Old code fails under a new compiler or a new torch for want of one flag, which its build files give no way to pass.
// The launcher adds the flag to each compile instead, so that neither the source nor Ninja's commands change.
#pragma once

#include "core/model/text.hpp"

namespace torchmake {

/// Whether the launcher can make this amendment. Part of one may come from a log. See `amend` in docs/problems.md.
bool is_amendment(const std::string& amendment);

/// A compile command with the amendments. Any other command is returned as it is.
Strings amend_command(Strings command, const Strings& amendments);

/// The amendments that make an object differ from one that compiled without them. Ninja cannot see these.
Strings object_altering_amendments(const Strings& amendments);

}  // namespace torchmake
