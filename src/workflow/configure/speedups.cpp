#include "workflow/configure/speedups.hpp"

#include <fmt/core.h>

#include "core/model/error.hpp"
#include "engine/accelerate/linker.hpp"
#include "sys/environment.hpp"
#include "workflow/configure/config.hpp"
#include "workflow/configure/lean.hpp"

namespace torchmake {
namespace {

CompilerCache cache_for(const SpeedRequest& request, const CacheWish& wish, const Options& options, const Facts& facts,
                        const Variables& environment) {
  const auto own = options.find("CMAKE_CXX_COMPILER_LAUNCHER");
  const bool is_ccache = own != options.end() &&
                         find_program(own->second.value, environment) == facts.get("ccache.path") &&
                         facts.has("ccache.path");
  if (own != options.end() && (request.plain || !is_ccache))
    return {.command = split(own->second.value, ";"), .reason = origin_text(own->first, own->second)};
  if (request.plain) return {.reason = "--plain turns every speed-up off"};
  if (!is_ccache && option_switch(options, "USE_CCACHE") == false) return {.reason = "USE_CCACHE is off"};
  return choose_cache(wish, facts, environment);
}

int cores_for(const Options& options, const Facts& facts) {
  // Memory need not lower this as it does the job count: the gate sees to memory.
  for (const auto& count : {option_value(options, "MAX_JOBS"), option_value(options, "CMAKE_BUILD_PARALLEL_LEVEL"),
                            facts.get("cpu.cores")}) {
    if (const auto number = parse_integer(count.value_or("")); number > 0) return static_cast<int>(*number);
  }
  return 1;
}

}  // namespace

Speedups choose_speedups(const SpeedRequest& request, const BuildPlace& place, const Options& options,
                         const Facts& facts, const Variables& environment) {
  constexpr long long k_unknown_memory_mib = 1LL << 30;
  Speedups chosen{.place = place,
                  .cores = cores_for(options, facts),
                  .memory_mib = parse_integer(facts.text("memory.total")).value_or(k_unknown_memory_mib),
                  .cache = cache_for(request, {place.root, place.develop, request.cache_url, place.state}, options,
                                     facts, environment)};
  const Strings& cache = chosen.cache.command;
  chosen.explained.push_back({"cache", cache.empty() ? "none" : join(cache, ";"), chosen.cache.reason});
  if (request.plain) return chosen;

  Strings levers;
  const bool sees_compiles = cache.empty() || chosen.cache.calls_back;
  if (sees_compiles && (facts.is("cxx.id", "gcc") ||
                        (facts.is("cxx.id", "clang") && facts.version("cxx.version") >= Version::parse("11")))) {
    chosen.precompiler = fmt::format("{} {}", *facts.get("cxx.id"), facts.text("cxx.version"));
    levers.emplace_back("precompiled headers where they repay");
    // Where memory is plentiful, GCC need not collect its garbage in the first gigabyte.
    constexpr long long k_plenty_mib_a_core = 4096;
    if (facts.is("cxx.id", "gcc") && chosen.memory_mib / chosen.cores >= k_plenty_mib_a_core)
      chosen.precompiler_flags = {"--param", "ggc-min-heapsize=1048576"};
  }
  chosen.linkers = quick_linkers(environment);
  if (!chosen.linkers.empty()) levers.push_back(chosen.linkers.front() + " for large links");

  if (!levers.empty()) chosen.explained.push_back({"speed", join(levers, ", "), "--plain turns them off"});
  chosen.hosts = choose_hosts(request.hosts, environment);
  if (chosen.hosts.slots > 0) {
    if (!sees_compiles)
      throw InputError("--hosts works with ccache or no cache, and not with another launcher or prefix");
    chosen.explained.push_back({"hosts", chosen.hosts.environment["DISTCC_HOSTS"],
                                fmt::format("--hosts: {} at once there", counted(chosen.hosts.slots, "compile"))});
  }
  return chosen;
}

void choose_speedups(const BuildRequest& request, Setup& setup) {
  setup.speedups =
      choose_speedups(request.speed, {setup.project.root, setup.project.state(), request.mode == Mode::develop},
                      setup.options, setup.facts, setup.environment);
  if (request.speed.lean) make_lean(request, setup);
}

}  // namespace torchmake
