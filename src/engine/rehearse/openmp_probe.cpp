#include <fmt/core.h>
#include <re2/re2.h>

#include "engine/rehearse/probes.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_parallel_source =
    "void work(void);\nvoid trial(void);\nvoid trial(void) {\n#pragma omp parallel\n  work();\n}\n";

/// What the dynamic loader reports for an object that was linked with the libraries of a real link.
struct OpenMpLoad {
  std::string runtime;           ///< The OpenMP runtime that is loaded, if any.
  std::string undefined_symbol;  ///< The function that starts a parallel region, if no library defines it.
};

OpenMpLoad load_with(const Waves& waves, const LinkProbe& link, const std::string& object) {
  static const LazyRE2 k_runtime = {R"(lib[gi]?omp[\w.-]*\.so\S* => (.*) \(0x)"};
  static const LazyRE2 k_undefined = {R"(undefined symbol: (__kmpc_fork_call|GOMP_parallel\w*))"};
  const fs::path library = waves.scratch() / "openmp.so";
  const auto outputs = run_together(
      {waves.probe(link.command({object, "-Wl,--no-as-needed"}, library)), waves.probe({"ldd", "-r", library})}, 1);
  const std::string listing = outputs[1].out + outputs[1].err;
  OpenMpLoad load;
  if (!outputs[0].ok() || contains(listing, "not found")) return load;
  RE2::PartialMatch(listing, *k_runtime, &load.runtime);
  RE2::PartialMatch(listing, *k_undefined, &load.undefined_symbol);
  return load;
}

bool compiles_with_openmp(const GraphStep& step) {
  return step.compile && step.compile->language != Language::cuda &&
         std::ranges::any_of(step.compile->flags, [](const std::string& flag) {
           return flag == "-fopenmp" || flag.starts_with("-fopenmp=");
         });
}

}  // namespace

void try_openmp(Waves& waves, const std::vector<LinkProbe>& links) {
  const BuildGraph& graph = waves.graph();
  for (const auto& link : links) {
    const StepIds objects = link.is_shared ? graph.objects_of(link.step) : StepIds{};
    const auto model =
        std::ranges::find_if(objects, [&](std::size_t step) { return compiles_with_openmp(graph[step]); });
    if (model == objects.end()) continue;
    const CompileCommand probe = with_probe_source(waves, *model, k_parallel_source, "openmp.o");
    if (!waves.run_probe(probe.words()).ok()) continue;
    // A library that links no OpenMP runtime at all may rely on the runtime that torch has loaded.
    const OpenMpLoad load = load_with(waves, link, probe.output);
    if (load.undefined_symbol.empty() || load.runtime.empty()) continue;
    // Another of the project's libraries may load the right runtime, as libtorch_global_deps does with MKL.
    const auto may_supply = [&](const LinkProbe& other) {
      return other.is_shared && load_with(waves, other, probe.output).undefined_symbol.empty();
    };
    if (std::ranges::any_of(links, may_supply)) continue;

    // ATen's parallel_for is a template that holds the pragma.
    for (const auto user : objects_that_mention(waves, link.step, {"omp", "parallel_for"})) {
      waves.build("a file with a parallel loop, whose OpenMP runtime seems to be missing", {user});
      if (!contains(read_file(graph[user].output).value_or(""), load.undefined_symbol)) continue;
      throw fault_of(
          graph[link.step], shell_join(link.command({graph[user].output}, graph[link.step].output)),
          fmt::format("{}: error: undefined symbol: {}, which {} calls and {} lacks", graph[link.step].output,
                      load.undefined_symbol, graph[user].source.filename().string(), load.runtime));
    }
  }
}

}  // namespace torchmake
