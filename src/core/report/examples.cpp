#include <fmt/core.h>

#include <algorithm>

#include "core/check/check.hpp"
#include "core/knowledge/fact_registry.hpp"
#include "core/log/literals.hpp"
#include "core/report/catalogue.hpp"
#include "core/report/commands.hpp"

namespace torchmake {
namespace {

Explanation run_example(const Example& example, const Problems& all, Explainer& explainer) {
  if (example.log.empty()) {
    Verdict verdict = check_facts(all, example.facts);
    return {std::move(verdict.findings), std::move(verdict.facts)};
  }
  explainer.restart(example.facts);
  explainer.feed(example.log);
  return explainer.finish();
}

std::string advice_of(const Finding& finding, const Facts& facts) {
  Strings lines;
  for (const auto& fix : finding.fixes) {
    lines.push_back(fix.text);
    append(lines, fix_commands(fix, facts));
  }
  return join(lines, " | ");
}

/// Empty if the example behaves as it says.
std::string example_fault(const Problem& problem, const Example& example, const Problems& all, Explainer& explainer) {
  const auto [findings, facts] = run_example(example, all, explainer);
  const auto found = std::ranges::find(findings, problem.id, &Finding::id);
  if (found == findings.end()) {
    return example.found ? fmt::format("it gives {}", findings.empty() ? "nothing" : findings.front().id) : "";
  }
  if (!example.found) return "it is found, and must not be";
  if (contains(found->summary, "(unknown)")) return "its summary needs an unknown fact: " + found->summary;
  const auto advice = advice_of(*found, facts);
  return contains(advice, example.fix_has) ? "" : fmt::format("its advice lacks '{}': {}", example.fix_has, advice);
}

}  // namespace

Strings test_problem(const Problem& problem, const Problems& all, Explainer& explainer) {
  Strings faults;
  Strings captured;
  for (const auto& signature : problem.signatures) {
    append(captured, signature.gives);
    if (required_literals(signature.match).empty()) {
      faults.push_back(
          fmt::format("each alternative needs a literal of {} characters in: {}", k_shortest_literal, signature.match));
    }
  }
  for (const auto& key : problem.facts) {
    if (!fact_definition(key).is_registered && !contains(captured, key))
      add_once(faults, fmt::format("it names '{}', which is not a fact: see docs/facts.md", key));
  }
  for (const bool found : {true, false}) {
    if (!problem.signatures.empty() && !contains(problem.examples, found, &Example::found)) {
      faults.push_back(fmt::format("it has no example that must{} match", found ? "" : " not"));
    }
  }
  for (std::size_t i = 0; i < problem.examples.size(); ++i) {
    const auto fault = example_fault(problem, problem.examples[i], all, explainer);
    if (!fault.empty()) faults.push_back(fmt::format("example {}: {}", i + 1, fault));
  }
  return faults;
}

}  // namespace torchmake
