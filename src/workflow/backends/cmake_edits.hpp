// Users edit CMakeCache.txt by hand or with ccmake, and PyTorch's README says that such edits persist. But a changed
// option needs a new cache, because the old one keeps the answers that followed from the old option. So torchmake notes
// what each configuration left in the cache, takes any later difference as an edit, and starts a new cache from these.
#pragma once

#include "workflow/project/project.hpp"

namespace torchmake {

/// The entries that the user has set in the cache. Saves them, so that they outlast the cache.
Variables collect_cache_edits(const Workspace& tree);

struct CarriedEdits {
  Strings kept;
  Strings replaced;  ///< The edits of entries that a changed variable sets.
};

/// Moves the cache to `kept_as`, and has the next configuration start from the user's edits. `changed` names the
/// variables whose values differ from those of the last configuration.
CarriedEdits restart_cache(const Workspace& tree, const fs::path& kept_as, const Strings& changed);

/// Has the next configuration start from the edits that an unfinished restart_cache() saved.
void resume_cache_restart(const Workspace& tree);

/// Notes the cache's entries as the work of a configuration. With `only_new`, the entries noted earlier stay as they
/// are, because the user may have edited them while the build ran.
void note_configured_cache(const Workspace& tree, bool only_new);

}  // namespace torchmake
