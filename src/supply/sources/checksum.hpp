#pragma once

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The file's hash as pip writes it: "sha256:DIGEST". Throws InputError for an unknown algorithm or an unreadable file.
std::string file_checksum(const fs::path& file, const std::string& algorithm = "sha256");

/// Throws Stop unless the list is empty or the file has one of these hashes.
void require_checksum(const fs::path& file, const Strings& hashes);

}  // namespace torchmake
