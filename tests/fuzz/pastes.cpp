// What people post about their machines, through `env --from` and `check --from`.
#include "core/log/tool_output.hpp"
#include "properties.hpp"

namespace torchmake {

void fuzz(std::string_view input) {
  // The probes give these a tool's output as it came.
  require(contains(input, called_linker(input)), input);
  for (const Gpu& gpu : queried_gpus(input)) require(contains(input, gpu.name), input);
  const Facts probed = tool_output_facts(input);
  for (const auto& [key, fact] : probed.all()) require(!fact.value.empty(), key);

  require_usable(described_machine(input));
}

}  // namespace torchmake
