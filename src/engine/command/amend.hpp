// Old code often fails with a new compiler or torch because it lacks one flag, which its build files give no way to
// pass. The launcher adds such a flag (an amendment) to each compile, so neither the source nor Ninja's commands
// change.
#pragma once

#include "core/model/text.hpp"

namespace torchmake {

/// Whether the amendment has an allowed form, since part of it may come from a log. See `amend` in docs/extending.md.
bool is_amendment(const std::string& amendment);

/// A compile command with the amendments. Any other command is returned as it is.
Strings amend_command(Strings command, const Strings& amendments);

/// The amendments that change the compiled object. Ninja does not see them, so it would not rebuild.
Strings object_altering_amendments(const Strings& amendments);

}  // namespace torchmake
