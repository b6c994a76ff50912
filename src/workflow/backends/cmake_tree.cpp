#include "workflow/backends/cmake_tree.hpp"

#include <fmt/core.h>

#include "core/knowledge/problem.hpp"
#include "host/checkout/cmake_cache.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

bool cache_agrees(const std::string& name, const std::string& cached, const std::string& wanted) {
  if (parse_switch(wanted)) return parse_switch(cached) == parse_switch(wanted);
  if (name == "TORCH_CUDA_ARCH_LIST" && parse_archs(wanted)) return parse_archs(cached) == parse_archs(wanted);
  // The entry points add to the search paths.
  return name.ends_with("_PATH") ? contains(cached, wanted) : cached == wanted;
}

/// Compares the wanted settings with a cache of the stock command's.
Reconfiguration compare_with_cache(const Setup& setup, const Variables& cache) {
  Reconfiguration needed;
  for (const auto& [name, wanted] : configuration_settings(setup)) {
    const auto cached = variable(cache, name);
    const bool is_added_to = name == "CMAKE_PREFIX_PATH" && !setup.project.is_pytorch();
    if (variable_kind(name) != VariableKind::cached || is_added_to || (cached && cache_agrees(name, *cached, wanted)))
      continue;
    needed.defines[name] = wanted;
    needed.reasons.push_back(differences(cached ? Variables{{name, *cached}} : Variables{}, {{name, wanted}}).front());
  }
  using Program = std::optional<std::string>;
  const auto compare_program = [&](const std::string& entry, const Program& cached, const Program& wanted) {
    if (!cached || !wanted || real_path(*cached) == real_path(*wanted)) return;
    needed.fresh = true;
    needed.reasons.push_back(differences({{entry, *cached}}, {{entry, *wanted}}).front());
  };
  const auto compare_compiler = [&](const std::string& language, const char* name, const char* fact) {
    if (setup.variables.contains(name))
      compare_program("CMAKE_" + language + "_COMPILER", cached_compiler(cache, language), setup.facts.get(fact));
  };
  compare_compiler("C", "CC", "cc.path");
  compare_compiler("CXX", "CXX", "cxx.path");
  compare_compiler("CUDA", "CUDACXX", "cuda.nvcc");
  for (const char* entry : {"Python_EXECUTABLE", "PYTHON_EXECUTABLE"})
    compare_program(entry, variable(cache, entry), setup.python());
  return needed;
}

bool has_cuda_compiler(const Variables& cache) {
  // A compiler that the project sets itself is not in the cache, but the flags of an enabled language are.
  return cache.contains("CMAKE_CUDA_FLAGS_RELEASE") || is_file(variable(cache, "CMAKE_CUDA_COMPILER").value_or("")) ||
         is_file(variable(cache, "CUDA_NVCC_EXECUTABLE").value_or(""));
}

Finding feature_turned_off(const std::string& name) {
  const bool is_cuda = name == "USE_CUDA";
  const bool is_cuda_library = name.starts_with("USE_CU") || contains(name, "NCCL") || name == "USE_MAGMA";
  return {.id = is_cuda ? "cuda-configured-off" : "feature-configured-off",
          .family = is_cuda           ? "cuda-toolkit"
                    : is_cuda_library ? "cuda-library"
                                      : "system-library",
          .summary = fmt::format("{} is wanted, and configuration turned it off", name),
          .detail = "The stock command would go on without it. The warnings in the log say what was not found.",
          .fixes = {{.text = "supply what configuration did not find, and build again"},
                    {.text = "build without it", .set = {{name, "0"}}}}};
}

}  // namespace

Variables read_cmake_cache(const Project& project) {
  return project.has_cmake_tree() ? read_cache_entries(project.build()) : Variables{};
}

Variables configuration_settings(const Setup& setup) {
  Variables settings = {{"Python", setup.python()}};
  for (const auto& [name, value] : setup.variables) {
    const VariableKind kind = variable_kind(name);
    if (kind == VariableKind::cached || kind == VariableKind::read) settings[name] = value;
  }
  return settings;
}

Strings differences(const Variables& before, const Variables& after) {
  Variables all = before;
  all.insert(after.begin(), after.end());
  Strings changes;
  for (const auto& [name, value] : all) {
    const auto old_value = variable(before, name);
    const auto new_value = variable(after, name);
    if (old_value != new_value) {
      changes.push_back(
          fmt::format("{} was {} and is {}", name, old_value.value_or("unset"), new_value.value_or("unset")));
    }
  }
  return changes;
}

bool has_other_launcher(const Project& project, const Variables& cache, const fs::path& launcher) {
  const bool is_generated = is_file(project.build() / "build.ninja") || is_file(project.build() / "Makefile");
  return is_generated && variable(cache, "CMAKE_CACHEFILE_DIR") &&
         variable(cache, "CMAKE_CXX_COMPILER_LAUNCHER") != launcher.string() &&
         real_path(cache.at("CMAKE_CACHEFILE_DIR")) == real_path(project.build());
}

Variables launcher_entries(const Project& project, const Variables& cache) {
  const fs::path launcher = project.state() / "bin" / "launch";
  Variables entries;
  if (!has_other_launcher(project, cache, launcher)) return entries;
  for (const char* language : {"C", "CXX", "CUDA"})
    entries[fmt::format("CMAKE_{}_COMPILER_LAUNCHER", language)] = launcher;
  return entries;
}

Reconfiguration needed_reconfiguration(const Setup& setup, const Record& record, const Variables& cache,
                                       const fs::path& make_program) {
  if (cache.empty()) return {};
  if (const auto made_in = variable(cache, "CMAKE_CACHEFILE_DIR");
      made_in && real_path(*made_in) != real_path(setup.project.build())) {
    return {.reasons = {fmt::format("the tree was configured in {}", *made_in)}, .fresh = true};
  }
  const bool calls_stub = variable(cache, "CMAKE_MAKE_PROGRAM") == make_program.string();
  const bool is_stock = !calls_stub || has_other_launcher(setup.project, cache, make_program.parent_path() / "launch");
  const bool same_generator =
      contains(variable(cache, "CMAKE_GENERATOR").value_or(""), "Ninja") == (make_program.filename() == "ninja");
  if (!same_generator) return {.reasons = {"the generator has changed"}, .fresh = true};
  if (is_stock) {
    Reconfiguration needed = compare_with_cache(setup, cache);
    if (!calls_stub) needed.defines["CMAKE_MAKE_PROGRAM"] = make_program;
    // The cache does not show the variables that CMake reads from the environment, but the record may.
    const auto read_only = [](Variables settings) {
      std::erase_if(settings, [](const auto& entry) { return variable_kind(entry.first) != VariableKind::read; });
      return settings;
    };
    if (calls_stub && record.configured) {
      for (const auto& change : differences(read_only(*record.configured), read_only(configuration_settings(setup)))) {
        needed.fresh = true;
        needed.reasons.push_back(change);
      }
    }
    return needed;
  }
  const Strings reasons = record.configured ? differences(*record.configured, configuration_settings(setup))
                                            : Strings{"the last configuration was not completed"};
  return {.reasons = reasons, .fresh = !reasons.empty()};
}

Findings configuration_faults(const Setup& setup, const Variables& cache) {
  Findings faults;
  for (const auto& [name, wanted] : setup.variables) {
    if (!name.starts_with("USE_") || variable_kind(name) != VariableKind::cached || parse_switch(wanted) != true)
      continue;
    const bool lacks_compiler = name == "USE_CUDA" && !setup.project.is_pytorch() && !has_cuda_compiler(cache);
    if (lacks_compiler || parse_switch(variable(cache, name).value_or("1")) == false) {
      faults.insert(name == "USE_CUDA" ? faults.begin() : faults.end(), feature_turned_off(name));
    }
  }
  const auto archs = variable(cache, "TORCH_CUDA_ARCH_LIST");
  const std::string wanted = arch_list(setup.choices.archs);
  if (archs && !wanted.empty() && !cache_agrees("TORCH_CUDA_ARCH_LIST", *archs, wanted)) {
    faults.push_back(
        {.id = "architectures-overridden",
         .family = "gpu-arch",
         .summary = fmt::format("{} was asked for, and the tree is configured for {}", wanted, *archs),
         .fixes = {{.text = "remove the setting of TORCH_CUDA_ARCH_LIST from the project's CMake files"}}});
  }
  return faults;
}

}  // namespace torchmake
