#pragma once

#include <string>

#include "sys/files.hpp"

namespace torchmake {

/// Unpacks a tar (plain, gzip, bzip2, xz or zstd) or a zip into an existing folder, and never outside it.
/// Throws InputError for a damaged archive, and SystemError if the folder cannot take it.
void unpack_archive(const fs::path& file, const fs::path& folder);

/// A short name for a file's contents.
std::string content_hash(const fs::path& file);
std::string text_hash(std::string_view text);

}  // namespace torchmake
