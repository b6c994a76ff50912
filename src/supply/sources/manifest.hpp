// A fetched source is built in the cache, and error messages point there, so people edit it. An edited tree is no
// longer the release or the commit that was asked for. A manifest beside the tree therefore holds the hash of each file
// as it was fetched. Builds and their repairs change files too, so the manifest also lists those changes.
#pragma once

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

fs::path sources_folder();

/// Whether the folder is inside the cache of fetched sources.
bool is_fetched(const fs::path& folder);

/// Records the files in `draft`, which is about to be renamed to `tree`, a folder of sources_folder().
void write_manifest(const fs::path& draft, const fs::path& tree);

/// Throws Stop if someone has edited the fetched tree that holds `folder`. Returns the fetched files that earlier
/// builds and their repairs have changed.
Strings require_unedited(const fs::path& folder);

/// What changes in a fetched tree while this object exists is the work of a build.
class BuildInProgress {
 public:
  /// If torchmake is killed, the time stamp of `log` tells when the build stopped.
  BuildInProgress(const fs::path& folder, const fs::path& log);
  ~BuildInProgress();
  BuildInProgress(const BuildInProgress&) = delete;
  BuildInProgress& operator=(const BuildInProgress&) = delete;

 private:
  fs::path m_tree;
};

}  // namespace torchmake
