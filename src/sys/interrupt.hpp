// Outside a build's stages, Ctrl-C ends the program at once, so no destructor removes the temporary folders. A signal
// handler may call very few functions. So the handler replaces the process with a new torchmake, which removes them.
#pragma once

#include <string_view>

#include "core/model/lists.hpp"

namespace torchmake {

/// TemporaryFolder calls these. The text must stay in place until it is forgotten.
void remove_on_interrupt(const char* folder);
void forget_on_interrupt(const char* folder);

/// The handler of SIGINT.
[[noreturn]] void end_after_interrupt(int signal);

inline constexpr std::string_view k_interrupted_argument = "--interrupted";

/// What `torchmake --interrupted PID FOLDER...` does. Returns the exit status of an interrupted command.
int remove_interrupted_folders(const Strings& arguments);

}  // namespace torchmake
