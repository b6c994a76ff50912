#pragma once

#include <optional>

#include "sys/process.hpp"

namespace torchmake {

/// Runs the commands, `jobs` at a time, and with no time limit. Unlike capture(), they stay in this session, so they
/// end with the build.
std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs);

/// If these messages say that a file does not exist: part of its name, or "" if that cannot be told.
std::optional<std::string> file_said_missing(const std::string& messages);

}  // namespace torchmake
