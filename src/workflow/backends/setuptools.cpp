#include <fmt/core.h>

#include "core/knowledge/problem.hpp"
#include "engine/command/ninja_file.hpp"
#include "engine/shim/shim.hpp"
#include "sys/environment.hpp"
#include "workflow/backends/backend.hpp"

namespace torchmake {
namespace {

/// torch's BuildExtension writes a build.ninja for each module, and finds Ninja on PATH. For a module that is compiled
/// without Ninja, backend.py writes the commands into such a file. It also gives each module a folder below objects/,
/// and lists the sources in sources.txt. A script may also run CMake, Ninja or Make itself.
class SetuptoolsBackend final : public Backend {
 public:
  using Backend::Backend;

  Strings missing_tools() const override {
    const bool has_ninja = find_program("ninja", m_config.variables.environment()).has_value();
    return concatenated(Backend::missing_tools(), has_ninja ? Strings{} : Strings{"ninja"});
  }

  std::vector<Command> prepare(const BuildContext& /*build*/, Record& record) const override {
    Variables environment = environment_with_stubs(record, /*with_make=*/true);
    // CMake reads these when it first configures a folder. If the script names ccache instead, its misses are admitted.
    for (const char* language : {"C", "CXX", "CUDA", "HIP"}) {
      for (const char* role : {"COMPILER", "LINKER"})
        environment.insert_or_assign(fmt::format("CMAKE_{}_{}_LAUNCHER", language, role), m_tree.launcher());
    }
    if (m_config.speedups.cache.calls_back) environment["CCACHE_PREFIX"] = k_miss_stub;
    record.configured.reset();
    save_record(m_tree, record);
    return in_tree(environment);
  }

  bool compiles_project(const Command& /*call*/, bool /*has_compiled_before*/) const override { return true; }

  Findings configuration_faults() const override {
    if (!m_config.compiles_cuda() || !declared_sources() || declares_cuda()) return {};
    return {known_finding(
        "cuda-configured-off",
        {{"tool", "setuptools"}, {"reason", "the project's build script leaves out all of its .cu files"}})};
  }

  std::optional<NinjaRun> ninja_run(const Command& call) const override {
    const BuildToolCall ninja(call);
    if (is_file(ninja.folder / "CMakeCache.txt")) return NinjaRun{call.arguments, launches_every_compile(ninja.folder)};
    const auto launched = with_launcher(ninja, m_tree.launcher(), m_tree.state / "manifests");
    if (!launched) return std::nullopt;
    NinjaRun run{launched->command, launched->launches_every_compile};
    // Each module has a graph of its own, so a precompiled header may pay off only with the modules still to come.
    const bool is_first_build = glob(m_tree.objects(), "*/root/.ninja_log").empty();
    for (const auto& name : split(is_first_build ? declared_sources().value_or("") : "", "\n"))
      run.later_sources.push_back((m_tree.staged / name).lexically_normal());
    return run;
  }

  bool insists_on_cuda() const override { return !m_config.cuda && !m_config.rocm && declares_cuda(); }

 private:
  /// Nothing if setup.py did not get as far as declaring its modules.
  std::optional<std::string> declared_sources() const { return read_file(m_tree.state / "sources.txt"); }
  bool declares_cuda() const { return contains(declared_sources().value_or(""), ".cu\n"); }
};

}  // namespace

std::unique_ptr<Backend> make_setuptools_backend(const BuildConfig& config) {
  return std::make_unique<SetuptoolsBackend>(config);
}

}  // namespace torchmake
