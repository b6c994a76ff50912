#pragma once

#include "workflow/batch/batch.hpp"

namespace torchmake {

/// In a uv project, the next `uv sync` replaces or removes what was installed here. This is a note with the lines for
/// pyproject.toml that prevent it; nothing outside such a project.
std::optional<Finding> uv_sources_note(const BatchOutcome& batch, const fs::path& folder);

}  // namespace torchmake
