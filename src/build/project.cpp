#include "build/project.hpp"

#include <fmt/core.h>

#include "model/error.hpp"
#include "probe/checkout.hpp"
#include "sys/environment.hpp"
#include "sys/unpack.hpp"

namespace torchmake {
namespace {

/// The folder is named by the archive's contents, so that building it again resumes.
fs::path unpack_source(const fs::path& archive) {
  const fs::path folder = cache_folder() / "sources" / content_hash(archive);
  if (!is_folder(folder)) {
    std::error_code error;
    fs::create_directories(folder.parent_path(), error);
    const TemporaryFolder draft(folder.parent_path());
    unpack_archive(archive, draft.path());
    fs::rename(draft.path(), folder, error);  // Fails only where another build got there first.
  }
  const auto entries = glob(folder, "*");
  return entries.size() == 1 && is_folder(entries.front()) ? entries.front() : folder;
}

InputError nothing_to_build(const fs::path& source) {
  return InputError(fmt::format(
      "nothing to build in {}: it has no setup.py, CMakeLists.txt or package's pyproject.toml", source.string()));
}

}  // namespace

std::string Project::description() const {
  const std::string_view entry = driver == Driver::cmake ? "CMake"
                                 : driver == Driver::scikit_build
                                     ? "scikit-build-core"
                                     : std::string_view(system.backend).substr(0, system.backend.find_first_of(".:"));
  return fmt::format("{}, built with {}", is_pytorch ? "PyTorch" : "an extension", entry);
}

Project open_project(const fs::path& source) {
  const bool is_entry_file =
      source.filename() == "setup.py" || source.filename() == "pyproject.toml" || source.filename() == "CMakeLists.txt";
  if (!is_file(source) && !is_folder(source))
    throw InputError(fmt::format("there is no folder or sdist named {}", source.string()));
  if (source.extension() == ".whl")
    throw InputError(fmt::format("{} is already built: install it with pip", source.string()));
  Project project{.from_archive = is_file(source) && !is_entry_file};
  project.root = project.from_archive ? unpack_source(source)
                                      : real_path(is_entry_file ? fs::absolute(source).parent_path() : source);
  const auto has = [&](const char* name) { return is_file(project.root / name); };

  const std::string pyproject = project.root / "pyproject.toml";
  if (const auto text = read_file(pyproject)) project.system = read_build_system({pyproject, *text});
  if (!holds_project(project.root)) throw nothing_to_build(source);
  project.checkout = probe_checkout(project.root);
  project.is_pytorch = project.checkout.is("project.kind", "pytorch");
  project.has_cuda_sources = project.is_pytorch || project.checkout.is("project.cuda", "true");
  if (project.system.backend.starts_with("scikit_build_core.build")) {
    project.driver = Driver::scikit_build;
  } else if (project.is_pytorch) {
    project.driver = has("tools/build_pytorch_libs.sh") ? Driver::pytorch_shell : Driver::pytorch_setup;
  } else if (!has("setup.py") && !project.system.is_package) {
    if (!has("CMakeLists.txt")) throw nothing_to_build(source);
    project.driver = Driver::cmake;
  }
  return project;
}

}  // namespace torchmake
