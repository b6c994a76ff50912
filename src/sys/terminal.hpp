#pragma once

#include <cstdio>
#include <string_view>

namespace torchmake {

/// Whether the stream is a terminal that can rewrite a line.
bool is_terminal(std::FILE* stream);
bool wants_colour(std::FILE* stream);
int terminal_width(std::FILE* stream);

/// Asks a yes-or-no question on the terminal. Without one to ask on, the answer is no.
bool ask_yes(std::string_view question);

/// Does what Ctrl-Z does where no handler takes it, and returns after `fg` or `bg`.
void suspend_self();

/// Fills the place of a standard stream that is closed, or the next file to be opened would get what is printed.
/// Writing to it still fails.
void reserve_streams();

/// Makes Ctrl-C end the program with status 130, and a closed pipe a failed write rather than a death.
void handle_signals();

}  // namespace torchmake
