#include "workflow/foresee.hpp"

#include "host/checkout/checkout.hpp"
#include "host/machine/machine.hpp"
#include "host/trials/trials.hpp"

namespace torchmake {

Foresight foresee(Purpose purpose, Facts facts, const Variables& environment, const fs::path& tree,
                  const Strings& waive, const Findings& known) {
  if (!environment.empty()) {
    // `build` itself reconfigures a tree that other tools configured, and rebuilds what other compilers made.
    if (!tree.empty() && purpose == Purpose::check) facts.fill(probe_build_folder(tree, facts));
    if (!tree.empty()) facts.fill(probe_leftovers(tree));
    // What is compiled at run time does not concern a build.
    if (purpose != Purpose::build && !facts.is("project.kind", "pytorch"))
      facts.fill(probe_jit({.environment = environment}, facts));
    facts.fill(run_trials(facts, environment));
  }
  Foresight foresight{check_facts(builtin_problems(), facts)};
  Findings& findings = foresight.verdict.findings;
  findings.insert(has_error(known) ? findings.begin() : findings.end(), known.begin(), known.end());
  for (const auto& id : waive) {
    if (std::erase_if(findings, [&](const Finding& finding) { return finding.id == id; }) != 0)
      foresight.waived.push_back(id);
  }
  return foresight;
}

}  // namespace torchmake
