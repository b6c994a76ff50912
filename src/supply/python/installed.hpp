// What is installed in a Python environment, and where each package came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supply/python/python_env.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct InstalledPackage {
  std::string name;  ///< Canonical: "flash-attn".
  std::string version;
  fs::path metadata;   ///< Its .dist-info or .egg-info folder.
  Strings files;       ///< Its modules and libraries.
  bool is_own = true;  ///< False for a package that this environment only sees, in another environment below it.
};

/// All the packages, or the one called `name`. None of them is imported. Throws SystemError.
std::vector<InstalledPackage> installed_packages(const PythonEnv& python, const std::string& name = "");

/// How to build a package again.
struct Provenance {
  std::string origin;  ///< An argument of `build`.
  bool develop = false;
  std::string archs;     ///< Empty for a CPU build, and where they are not known.
  std::string torch;     ///< The version that it was built against, where known.
  bool by_name = false;  ///< All that is known is that the package came from an index, under this name.
  Variables switches;    ///< The project's own variables that it was built with.
  std::string hash;      ///< Of the sdist that came from an index.
};

/// Stores the provenance in the package's metadata folder, so that it is removed together with the package.
void record_provenance(const InstalledPackage& package, const Provenance& provenance);

/// Reads torchmake's record, or else the installer's. Unset if neither says where the package came from.
std::optional<Provenance> provenance_of(const InstalledPackage& package);

}  // namespace torchmake
