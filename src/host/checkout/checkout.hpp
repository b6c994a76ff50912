// What a source tree says about itself. Its files are only read: none of its code runs, and nothing in it changes.
#pragma once

#include <functional>
#include <string>

#include "core/knowledge/build_system.hpp"
#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Whether it is a setup.py, a pyproject.toml or a CMakeLists.txt, which stands for its folder.
bool is_entry_file(const fs::path& path);
/// Whether the folder has one of those.
bool holds_project(const fs::path& folder);
/// The real path of the project that the user named, by its folder or an entry file. Throws InputError if there is
/// none to `verb`.
fs::path project_folder(const fs::path& named, std::string_view verb);

/// How a project is built.
enum class BuildKind {
  none,               ///< Its pyproject.toml holds only the settings of linters and the like.
  pytorch_shell,      ///< PyTorch up to 1.0: setup.py calls a shell script, which calls CMake.
  pytorch_setup,      ///< PyTorch up to 2.13: setup.py calls CMake, on the first build only.
  scikit_build,       ///< PyTorch from 2.14, and extensions that use the same backend.
  setuptools,         ///< Any other Python package. As a rule it uses torch's BuildExtension.
  script_with_cmake,  ///< A Python package whose own script seems to call CMake.
  cmake,              ///< No Python package at all.
};

struct Classification {
  BuildKind kind = BuildKind::none;
  bool is_pytorch = false;
  BuildSystem system;
};

/// The one answer, for `check` and `build`, to how a folder is built. Throws InputError for a broken pyproject.toml.
Classification classify_project(const fs::path& root);

/// The project's kind and name, its own minimums and the state of its submodules: see docs/check.md.
Facts probe_checkout(const fs::path& root);

/// The machine's facts as they stand for building this checkout: PyTorch's source replaces the installed torch, and
/// nvcc's host compiler is the one that this kind of build would give it. With an empty `environment` the
/// machine is not this one, and nothing is run.
Facts with_checkout(Facts machine, const Facts& checkout, const Variables& environment);

/// The `tree.` facts: what in the CMake cache of build/ is not this machine's choice now.
Facts probe_build_folder(const fs::path& root, const Facts& machine);

struct Submodule {
  std::string path;
  std::string url;
  std::string commit;          ///< As the index records it. Empty if it records none.
  bool is_conflicted = false;  ///< In a merge conflict, no commit is the right one yet.
};

struct SubmoduleList {
  std::vector<Submodule> submodules;
  bool has_index = false;  ///< False if git could not tell the recorded commits.
};

/// The submodules that the .gitmodules of this folder declares.
SubmoduleList read_submodules(const fs::path& folder);

// The parts of probe_checkout.
Facts probe_cmake_files(const fs::path& root);
Facts probe_submodules(const fs::path& root, bool is_pytorch);
Facts probe_extension_sources(const fs::path& root);

/// The text of a regular file; empty for anything else, such as a pipe that would never end.
std::string project_file(const fs::path& path);

/// `tree.damaged_object` and `tree.lost_library`: the first of each in the tree's build folder, if there is one.
Facts probe_leftovers(const fs::path& root);

/// Visits each file and link of a tree, by its path from the top. Hidden folders, Python environments and the folders
/// behind links, but for build/, are not the project's.
void walk_project(const fs::path& root, const std::function<void(const std::string&)>& visit);

}  // namespace torchmake
