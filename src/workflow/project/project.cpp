#include "workflow/project/project.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "supply/sources/source.hpp"

namespace torchmake {

std::string Project::description() const {
  const std::string_view entry = driver == Driver::cmake ? "CMake"
                                 : driver == Driver::scikit_build
                                     ? "scikit-build-core"
                                     : std::string_view(system.backend).substr(0, system.backend.find_first_of(".:"));
  return fmt::format("{}, built with {}", is_pytorch() ? "PyTorch" : "an extension", entry);
}

Project open_project(const fs::path& source) {
  if (!is_file(source) && !is_folder(source))
    throw InputError(fmt::format("there is no folder or sdist named {}", source.string()));
  if (source.extension() == ".whl")
    throw InputError(fmt::format("{} is already built: install it with pip", source.string()));
  const bool is_archive = is_file(source) && !is_entry_file(source);
  if (is_archive && RE2::PartialMatch(source.string(), R"((?i)\.(txt|in|ya?ml)$)"))
    throw InputError(fmt::format("{0} is no sdist: a list of requirements is built with -r {0}", source.string()));
  std::error_code unseen;
  const bool is_empty = is_folder(source) && fs::is_empty(source, unseen);
  if (is_empty || (is_file(source / ".gitmodules") && !holds_project(source))) {
    throw InputError(
        fmt::format("nothing to build in {}: {}. Submodules are fetched by git submodule update --init --recursive",
                    source.string(), is_empty ? "it is empty" : "no extension was found in it"));
  }
  Project project{.root = project_folder(is_archive ? unpack_source(source) : source, "build")};
  project.from_archive = is_fetched(project.root);
  const auto has = [&](const char* name) { return is_file(project.root / name); };

  const std::string pyproject = project.root / "pyproject.toml";
  if (const auto text = read_file(pyproject)) project.system = read_build_system({pyproject, *text});
  project.checkout = probe_checkout(project.root);
  project.recipe = find_recipe(project.checkout.text("project.name"));
  if (project.system.backend.starts_with("scikit_build_core.build")) {
    project.driver = Driver::scikit_build;
  } else if (project.is_pytorch()) {
    project.driver = has("tools/build_pytorch_libs.sh") ? Driver::pytorch_shell : Driver::pytorch_setup;
  } else if (!has("setup.py") && !project.system.is_package) {
    if (!has("CMakeLists.txt"))
      throw InputError(fmt::format("nothing to build in {}: its pyproject.toml describes no package", source.string()));
    project.driver = Driver::cmake;
  }
  return project;
}

std::string package_name(const Project& project) {
  return canonical_name(project.checkout.get("project.name").value_or(project.root.filename()));
}

void require_python(const Facts& facts) {
  if (facts.version("python.version") >= Version::parse("3.6")) return;
  throw Stop({.id = "no-python",
              .family = "python-env",
              .summary = "no working Python of version 3.6 or later was found",
              .fixes = {{.text = "activate an environment, or name one with --python"}}});
}

void require_installed_torch(const Facts& facts) {
  if (facts.has("torch.version")) return;
  throw Stop({.id = "torch-not-installed",
              .family = "python-env",
              .summary = fmt::format("{} has no torch to compile against", facts.text("python.path")),
              .fixes = {{.text = "name the environment that has it with --python"},
                        {.text = "install torch there first; this names the one for your machine",
                         .run = {"torchmake plan"}}}});
}

}  // namespace torchmake
