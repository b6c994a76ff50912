#pragma once

#include <string>

#include "core/knowledge/embedded.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// How a pyproject.toml says that its project is built (PEP 517).
struct BuildSystem {
  bool is_package = false;  ///< False where the file only holds the settings of linters and the like.
  std::string backend = "setuptools.build_meta:__legacy__";
  Strings backend_path;
  Strings build_requirements;
  Strings dependencies;
};

/// Throws InputError, naming the line, if the file is not valid TOML.
BuildSystem read_build_system(const TextFile& pyproject);

}  // namespace torchmake
