#pragma once

#include "supply/sources/source.hpp"
#include "workflow/build.hpp"

namespace torchmake {

/// Adds to the record of a package that was just installed what `build --stale` needs to build the same package again:
/// the project's own switches, and the hash of its sdist.
void record_rebuild_details(const BuildRequest& request, const Source& source, const BuildOutcome& outcome);

}  // namespace torchmake
