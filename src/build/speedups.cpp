#include "build/speedups.hpp"

#include "build/setup.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

/// ccache fails every compile when it cannot write, as under a read-only home.
bool ccache_can_write(const std::string& ccache, const Variables& environment) {
  const Output answer = capture({{ccache, "--get-config", "cache_dir"}, environment});
  if (!answer.ok()) return true;
  fs::path folder = trim(answer.out);
  while (!is_folder(folder) && folder.has_relative_path()) folder = folder.parent_path();
  return is_writable(folder);
}

std::pair<Strings, Decision> choose_cache(const Setup& setup) {
  constexpr const char* k_own_launcher = "CMAKE_CXX_COMPILER_LAUNCHER";
  if (const auto own = setup.options.find(k_own_launcher); own != setup.options.end()) {
    return {split(own->second.value, ";"), {"cache", own->second.value, origin_text(own->first, own->second)}};
  }
  const auto ccache = setup.facts.get("ccache.path");
  if (option_switch(setup.options, "USE_CCACHE") == false) return {{}, {"cache", "none", "USE_CCACHE is off"}};
  if (!ccache) return {{}, {"cache", "none", "ccache is not installed"}};
  if (!ccache_can_write(*ccache, setup.environment)) return {{}, {"cache", "none", "ccache's folder is read-only"}};
  return {{*ccache}, {"cache", *ccache, "it is installed"}};
}

}  // namespace

void choose_speedups(const BuildRequest& /*request*/, Setup& setup) {
  const auto [command, decision] = choose_cache(setup);
  setup.speedups = {command, {decision}};
}

}  // namespace torchmake
