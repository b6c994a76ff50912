#pragma once

#include <optional>

#include "sys/process.hpp"

namespace torchmake {

/// The commands of a line `a && b`, each as its words. Nothing if the line needs more of a shell than quoting.
std::optional<std::vector<Strings>> simple_commands(std::string_view line);

/// The command less the launchers and caches in front of its compiler.
Strings without_launchers(Strings words);

/// Runs them, `jobs` at a time, and with no time limit. Unlike capture(), they stay in this session, so they end with
/// the build.
std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs);

/// If these messages say that a file does not exist: part of its name, or "" if that cannot be told.
std::optional<std::string> file_said_missing(const std::string& messages);

}  // namespace torchmake
