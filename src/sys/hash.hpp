// Short names for contents, to key caches by. They are no defence against forgery.
#pragma once

#include <string>
#include <string_view>

#include "sys/files.hpp"

namespace torchmake {

/// Throws InputError if the file cannot be read.
std::string content_hash(const fs::path& file);
std::string text_hash(std::string_view text);

}  // namespace torchmake
