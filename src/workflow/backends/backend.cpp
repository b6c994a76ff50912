#include "workflow/backends/backend.hpp"

#include <fmt/core.h>

#include "core/knowledge/name_set.hpp"
#include "core/model/words.hpp"
#include "sys/environment.hpp"
#include "workflow/backends/cmake_tree.hpp"

namespace torchmake {
namespace {

/// Those of cmake-env-variables(7). Others, such as CMAKE_MODULE_PATH, count only as cache entries.
bool is_search_path(const std::string& name) {
  static const NameSet k_paths("data/build/cmake.toml", "search_paths");
  return k_paths.contains(name);
}

Strings cmake_arguments(const Setup& setup) {
  return shell_words(variable(setup.variables, "CMAKE_ARGS").value_or(""));
}

std::optional<std::string> generator_in(const Strings& arguments) {
  std::optional<std::string> generator;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with("-G"))
      generator = arguments[i] == "-G" && i + 1 < arguments.size() ? arguments[i + 1] : arguments[i].substr(2);
  }
  return generator;
}

/// CMake takes launchers from the environment only from 3.17 on, and never the build tool: it would prefer a Ninja
/// below CMAKE_PREFIX_PATH, as conda's is, to the stub on PATH.
Variables shim_entries(Variables shims) {
  std::erase_if(shims, [](const auto& entry) {
    const auto& [name, value] = entry;
    return name == "CMAKE_MAKE_PROGRAM" ? !is_executable(value)
                                        : !name.starts_with("CMAKE_") || !name.ends_with("_LAUNCHER");
  });
  return shims;
}

std::vector<Strings> cmake_commands(const Setup& setup, const Variables& shims) {
  const std::string cmake = setup.facts.text("cmake.path").ends_with("/cmake3") ? "cmake3" : "cmake";
  const auto version = setup.facts.version("cmake.version");
  Strings configure = version && version < Version::parse("3.13") ? Strings{cmake, "-H.", "-Bbuild"}
                                                                  : Strings{cmake, "-S", ".", "-B", "build"};
  const Strings arguments = cmake_arguments(setup);
  const Variables cache = read_cmake_cache(setup.project);
  // The variable counts only from 3.15 on.
  if (const auto generator = variable(shims, "CMAKE_GENERATOR"); generator && cache.empty() && !generator_in(arguments))
    configure.push_back("-G" + *generator);
  Variables defines = cache.empty() ? shim_entries(shims) : Variables{};
  defines["CMAKE_BUILD_TYPE"] = variable(cache, "CMAKE_BUILD_TYPE").value_or("Release");
  defines["Python_EXECUTABLE"] = defines["Python3_EXECUTABLE"] = setup.python();
  // The variable counts only from 3.20 on, and only in a new tree.
  if (const auto archs = variable(setup.variables, "CUDAARCHS")) defines["CMAKE_CUDA_ARCHITECTURES"] = *archs;
  for (const auto& [name, value] : setup.variables) {
    // CMake reads the search paths from the environment, where their separator differs.
    if (variable_kind(name) == VariableKind::cached && !is_search_path(name)) defines[name] = value;
  }
  for (const auto& [name, value] : defines) configure.push_back(fmt::format("-D{}={}", name, value));
  append(configure, arguments);
  return {configure, {cmake, "--build", "build"}};
}

}  // namespace

std::vector<Strings> entry_commands(const Setup& setup, Mode mode, const Variables& shims) {
  const Project& project = setup.project;
  if (project.driver == Driver::cmake) return cmake_commands(setup, shims);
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
  const Variables user = current_environment();
  for (const auto& [name, value] : setup.variables) {
    const std::string kept = ":" + variable(user, name).value_or("");
    const bool adds = name == "PATH" && kept.size() > 1 && value.ends_with(kept);
    lines.push_back(
        adds ? fmt::format(R"(export PATH={}:"$PATH")", shell_quote(value.substr(0, value.size() - kept.size())))
             : fmt::format("export {}={}", name, shell_quote(value)));
  }
  if (setup.project.driver == Driver::cmake) {
    for (const auto& command : cmake_commands(setup, {})) lines.push_back(shell_join(command));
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
  const bool takes_arguments = setup.project.driver == Driver::cmake || setup.project.driver == Driver::scikit_build;
  if (const auto generator = generator_in(cmake_arguments(setup)); generator && takes_arguments)
    return !contains(*generator, "Ninja");
  if (const auto generator = option_value(setup.options, "CMAKE_GENERATOR")) return !contains(*generator, "Ninja");
  if (const auto ninja = option_switch(setup.options, "USE_NINJA")) return !*ninja;
  return !contains(variable(cache, "CMAKE_GENERATOR").value_or("Ninja"), "Ninja");
}

}  // namespace torchmake
