#pragma once

#include <string>

#include "core/knowledge/build_system.hpp"
#include "core/model/facts.hpp"
#include "host/settings/own_knowledge.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// How a project is entered. PyTorch has had three ways.
enum class Driver {
  pytorch_shell,     ///< To 1.0: setup.py calls a shell script, which calls CMake with chosen flags.
  pytorch_setup,     ///< To 2.13: setup.py calls CMake, on the first build only.
  scikit_build,      ///< PyTorch from 2.14, and extensions that chose the same backend.
  python_extension,  ///< Any other backend: as a rule, setuptools with torch's BuildExtension.
  cmake,
};

/// Where a tree's record, stubs and log are kept.
inline fs::path state_folder(const fs::path& root) { return root / "build" / ".torchmake"; }

struct Project {
  fs::path root;
  Driver driver = Driver::python_extension;
  BuildSystem system;
  Facts checkout;
  const Recipe* recipe = nullptr;
  bool from_archive = false;  ///< It was unpacked or cloned into the cache.

  bool is_pytorch() const { return checkout.is("project.kind", "pytorch"); }
  bool has_cuda_sources() const { return is_pytorch() || checkout.is("project.cuda", "true"); }
  fs::path build() const { return root / "build"; }
  fs::path state() const { return state_folder(root); }
  bool has_cmake_tree() const { return driver != Driver::python_extension; }
  std::string description() const;
};

/// The project in a folder, or in an sdist, which is unpacked into the cache once. Throws InputError if there is none.
Project open_project(const fs::path& source);

/// Its canonical name, as far as its files tell it; else its folder's.
std::string package_name(const Project& project);

// Each throws Stop unless the facts show one.
void require_python(const Facts& facts);
void require_installed_torch(const Facts& facts);

}  // namespace torchmake
