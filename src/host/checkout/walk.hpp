#pragma once

#include <functional>
#include <string>

#include "sys/files.hpp"

namespace torchmake {

/// Visits each file and link of a tree, by its path from the top. Hidden folders, Python environments and the folders
/// behind links, but for build/, are not the project's.
void walk_project(const fs::path& root, const std::function<void(const std::string&)>& visit);

}  // namespace torchmake
