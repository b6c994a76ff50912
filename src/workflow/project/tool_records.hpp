// Reads what build tools record about the files that they make. data/build/outputs.toml describes the records.
// All paths start from the top of the source tree.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "workflow/project/project.hpp"

namespace torchmake {

/// When each file was last changed, in nanoseconds.
using FileStamps = std::map<std::string, std::int64_t>;

/// The files of build/, except for torchmake's own folder.
Strings build_folder_files(const Workspace& tree);

/// The outputs that the records among `files` show. A record does not vouch for a file that is still as in `edited`.
std::set<std::string> outputs_in_records(const Workspace& tree, const Strings& files, const FileStamps& edited);

/// The files that were changed after Ninja or CMake recorded them. The next build hides this, as it renews the records.
FileStamps edited_outputs(const Workspace& tree);

/// The files that the build's log or its new build graph names, and that were written between these two times.
FileStamps outputs_in_log(const Workspace& tree, std::int64_t from, std::int64_t until);

}  // namespace torchmake
