#pragma once

#include "sys/files.hpp"

namespace torchmake {

/// Unpacks a tar (plain, gzip, bzip2, xz or zstd) or a zip into an existing folder, and never outside it.
/// Throws InputError for an archive that is damaged or past docs/limits.md, and SystemError if the folder cannot take
/// it.
void unpack_archive(const fs::path& file, const fs::path& folder);

}  // namespace torchmake
