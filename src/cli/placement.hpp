// Where a build's result will run, and how long the build may take: its flags for clusters, and torchmake.toml.
#pragma once

#include <CLI/CLI.hpp>

#include "workflow/configure/request.hpp"

namespace torchmake {

struct PlacementFlags {
  Strings nodes;
  std::optional<std::string> time_limit;
};

void add_placement_flags(CLI::App& command, PlacementFlags& flags);

/// Adds the nodes, the deadline, and what the settings for `folder` say where no flag does. Throws InputError.
void complete_request(BuildRequest& request, const PlacementFlags& flags, const fs::path& folder);

}  // namespace torchmake
