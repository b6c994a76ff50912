#include "setup/driver.hpp"

#include <fmt/core.h>

#include "sys/environment.hpp"

namespace torchmake {
namespace {

std::vector<Strings> cmake_commands(const Setup& setup) {
  Strings configure = {"cmake", "-S", ".", "-B", "build"};
  Variables defines = {
      {"CMAKE_BUILD_TYPE", "Release"}, {"Python_EXECUTABLE", setup.python()}, {"Python3_EXECUTABLE", setup.python()}};
  for (const auto& [name, value] : setup.variables) {
    // CMake reads the search paths from the environment, where their separator differs.
    if (variable_kind(name) == VariableKind::cached && !name.ends_with("_PATH")) defines[name] = value;
  }
  for (const auto& [name, value] : defines) configure.push_back(fmt::format("-D{}={}", name, value));
  for (const auto& argument : split(variable(setup.variables, "CMAKE_ARGS").value_or(""), " "))
    configure.push_back(argument);
  return {configure, {"cmake", "--build", "build"}};
}

}  // namespace

std::vector<Strings> entry_commands(const Setup& setup, Mode mode) {
  const Project& project = setup.project;
  if (project.driver == Driver::cmake) return cmake_commands(setup);
  Strings command = {setup.python(),
                     "-u",
                     project.state() / "backend.py",
                     mode == Mode::develop ? "editable" : "wheel",
                     project.state(),
                     project.system.backend};
  for (const auto& folder : project.system.backend_path) command.push_back(project.root / folder);
  return {command};
}

Strings plain_commands(const Setup& setup, Mode mode) {
  Strings lines = {shell_join({"cd", setup.project.root})};
  for (const auto& [name, value] : setup.variables)
    lines.push_back(fmt::format("export {}={}", name, shell_quote(value)));
  if (setup.project.driver == Driver::cmake) {
    for (const auto& command : cmake_commands(setup)) lines.push_back(shell_join(command));
    return lines;
  }
  const std::string pip = shell_join({setup.python(), "-m", "pip", mode == Mode::wheel ? "wheel" : "install"});
  const char* target = mode == Mode::wheel     ? "--wheel-dir dist ."
                       : mode == Mode::develop ? "--editable ."
                                               : "--force-reinstall .";
  lines.push_back(fmt::format("{} -v --no-build-isolation --no-deps {}", pip, target));
  return lines;
}

bool uses_make(const Setup& setup, const Variables& cache) {
  if (!setup.project.has_cmake_tree()) return false;
  if (const auto generator = option_value(setup.options, "CMAKE_GENERATOR")) return !contains(*generator, "Ninja");
  if (const auto ninja = option_switch(setup.options, "USE_NINJA")) return !*ninja;
  return !contains(variable(cache, "CMAKE_GENERATOR").value_or("Ninja"), "Ninja");
}

}  // namespace torchmake
