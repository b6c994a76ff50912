// The only changes that a build makes to a Python environment.
#pragma once

#include <optional>

#include "sys/process.hpp"
#include "workflow/configure/config.hpp"

namespace torchmake {

struct PackageNeeds {
  Strings missing;    ///< The build cannot start without these.
  Strings installer;  ///< "pip install" or its like, for this Python. Empty if there is none.
  Strings options;    ///< For installing the missing ones.
};

/// Runs none of the project's code.
PackageNeeds package_needs(const Setup& setup, const Variables& cmake_cache);

/// Throws Stop if the result could not be installed, so that this is known before the build and not after it.
void require_installable(const Setup& setup, const PackageNeeds& needs);

/// Installs the missing packages.
Strings install_missing_command(const PackageNeeds& needs);
Finding packages_missing(const PackageNeeds& needs);

/// Installs this wheel and nothing else.
Command install_wheel_command(const PackageNeeds& needs, const fs::path& wheel, Variables environment);

/// Moves a wheel into `folder`. One of the same name is kept, in a folder below.
fs::path keep_wheel(const fs::path& wheel, const fs::path& folder);

bool holds_compiled_module(const fs::path& wheel);

}  // namespace torchmake
