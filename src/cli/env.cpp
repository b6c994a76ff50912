#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "cli/machine.hpp"
#include "core/knowledge/derive.hpp"
#include "core/report/fact_table.hpp"

namespace torchmake {
namespace {

/// Adds what the tables say of each GPU known only by name. Other derived facts stay out of a snapshot, so that a
/// later torchmake derives them from its own tables.
Facts with_capabilities(Facts facts) {
  const Facts derived = derive_facts(facts);
  for (std::size_t i = 0; derived.has(fmt::format("gpu.{}.name", i)) || derived.has(fmt::format("gpu.{}.pci", i));
       ++i) {
    for (const auto& key : {fmt::format("gpu.{}.capability", i), fmt::format("gpu.{}.target", i)}) {
      if (const Fact* fact = derived.find(key)) facts.fill(key, fact->value, fact->from);
    }
  }
  return facts;
}

}  // namespace

Runner define_env(CLI::App& command) {
  const auto from = std::make_shared<std::string>();
  command.add_option("--from", *from, "Read a snapshot (env --json) or a paste, not this machine; - is standard input")
      ->type_name("FILE");
  return [from](const CommonOptions& common) -> Result {
    const Facts facts = with_capabilities(machine_facts(common, *from));
    return {.text = facts.all().empty() ? "The text says nothing about its machine.\n" : fact_table(facts),
            .json = {{"facts", facts_json(facts)}}};
  };
}

}  // namespace torchmake
