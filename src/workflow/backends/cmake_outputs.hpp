#pragma once

#include "workflow/project/project.hpp"

namespace torchmake {

struct LinkedFile {
  fs::path path;
  bool is_shared_library = false;
};

/// The libraries and programs that the tree's present configuration makes, as its generated build files name them.
/// Those of projects that CMake fetched are left out. `ninja` is the Ninja that built the tree, if one did.
std::vector<LinkedFile> linked_files(const Workspace& tree, const std::string& ninja);

}  // namespace torchmake
