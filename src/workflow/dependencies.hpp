// What a package that was asked for by name needs besides torch. pip is given constraints that hold torch in place,
// and no isolated build environment, into which it would fetch a second torch.
#pragma once

#include "supply/python/pip.hpp"
#include "workflow/compile.hpp"
#include "workflow/packages.hpp"

namespace torchmake {

struct Dependencies {
  Strings missing;
  Strings conflicts;    ///< Requirements on torch and what is held with it, which the installed ones do not meet.
  Strings constraints;  ///< The lines that hold them in place, and those of the user's.
  Strings options;      ///< Where the installer is to look.
};

/// The canonical name of the package in a requirement. Empty for a path.
std::string required_name(const std::string& requirement);

/// Which of the requirements of `package` are still to be installed, but for those that are `built_with` it.
Dependencies find_dependencies(const Pip& pip, Strings requirements, const std::string& package,
                               const Strings& built_with);

/// Throws Stop if one has a recipe: pip would build it without, or take a wheel that was made for another torch.
void require_built_first(const Strings& missing, const std::string& package);

/// What the project's files and its recipe say that it needs, to build and to run.
Strings requirements_of(const Project& project, const Pip& pip);

/// The missing ones, with the installer's options that hold torch and that find what --fetch-only got.
PackageNeeds with_torch_held(const Strings& installer, const Dependencies& dependencies);

/// Downloads the missing ones, so that they can be installed later without a network.
void prefetch_dependencies(const Pip& pip, const Strings& requirements, const std::string& package,
                           const Strings& built_with);
bool is_prefetched(const std::string& requirement);

/// Adds the dependencies that are known before the build to `needs`. Throws Stop if one has to be built first.
void add_dependencies(const BuildRequest& request, const Setup& setup, Console& console, PackageNeeds& needs);

/// Installs, after a yes, those that only the built wheel tells of.
void supply_dependencies(const BuildContext& build, const PackageNeeds& needs, const fs::path& wheel);

}  // namespace torchmake
