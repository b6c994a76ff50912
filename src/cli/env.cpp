#include "cli/command.hpp"
#include "core/knowledge/derive.hpp"
#include "core/report/text.hpp"
#include "host/machine/machine.hpp"

namespace torchmake {

Runner define_env(CLI::App& command) {
  const auto from = std::make_shared<std::string>();
  command.add_option("--from", *from, "Read a snapshot (env --json) or pasted text instead; - is standard input")
      ->type_name("FILE");
  return [from](const CommonOptions& common) -> Result {
    const Facts facts = with_gpu_capabilities(machine_facts(common.python, *from));
    return {.text = facts.all().empty() ? "The text says nothing about its machine.\n" : fact_table(facts),
            .json = {{"facts", facts_json(facts)}}};
  };
}

}  // namespace torchmake
