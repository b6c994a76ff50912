// What is installed in a Python environment, and where each package came from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "supply/python/python_env.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct InstalledPackage {
  std::string name;  ///< Canonical: "flash-attn".
  std::string version;
  fs::path metadata;  ///< Its .dist-info or .egg-info folder.
  Strings files;      ///< Its modules and libraries.
};

/// All the packages, or the one called `name`. None of them is imported. Throws SystemError.
std::vector<InstalledPackage> installed_packages(const PythonEnv& python, const std::string& name = "");

/// How to build a package again.
struct Provenance {
  std::string origin;  ///< An argument of `build`.
  bool develop = false;
  std::string archs;     ///< Empty for a CPU build, and where they are not known.
  std::string torch;     ///< The version that it was built against, where known.
  bool by_name = false;  ///< Nothing is recorded but that an index had it, under this name.
};

/// Keeps it with the package's own metadata, so that it lasts as long as that installation and no longer.
void record_provenance(const InstalledPackage& package, const Provenance& provenance);

/// From torchmake's record, else from the installer's. Nothing where neither tells.
std::optional<Provenance> provenance_of(const InstalledPackage& package);

}  // namespace torchmake
