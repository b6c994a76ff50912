#include "core/check/check.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/fact_registry.hpp"
#include "core/log/pattern_index.hpp"

namespace torchmake {
namespace {

/// Each family depends on the families before it: the source and the installed torch limit the GPUs, the GPUs limit the
/// toolkit, and the toolkit limits the driver and the compiler.
constexpr std::array<std::string_view, 7> k_cause_order = {"checkout", "python-env",    "gpu-arch",    "cuda-toolkit",
                                                           "driver",   "host-compiler", "cuda-library"};

/// The scopes of data/facts/registry.toml that do not apply to the build that the derived facts describe.
Strings unused_scopes(const Facts& facts) {
  Strings scopes;
  if (facts.is("project.kind", "pytorch")) scopes.emplace_back("installed-torch");
  if (facts.is("project.kind", "extension")) scopes.emplace_back("pytorch");
  if (facts.is("cuda.used", "true")) return scopes;
  scopes.emplace_back("cuda");
  // A CPU-only torch beside a GPU deserves a warning, unless the user asked for a CPU build.
  if (parse_switch(facts.text("env.USE_CUDA")) == false || facts.is("project.cuda", "false"))
    scopes.emplace_back("gpu");
  return scopes;
}

bool is_out_of_scope(std::string_view key, const Strings& unused) {
  return std::ranges::find_first_of(unused, fact_definition(key).scopes) != unused.end();
}

Facts relevant_facts(const Facts& given) {
  Facts facts = derive_facts(given);
  const Strings unused = unused_scopes(facts);
  Strings irrelevant;
  for (const auto& [key, fact] : facts.all()) {
    if (is_out_of_scope(key, unused)) irrelevant.push_back(key);
  }
  for (const auto& key : irrelevant) facts.erase(key);
  return facts;
}

Finding predicted(const Problem& problem, const Facts& facts, Confidence confidence) {
  auto finding = make_finding(problem, facts, confidence);
  for (const auto& key : facts_named(problem.when)) {
    if (const Fact* fact = facts.find(key); fact != nullptr && !fact_definition(key).hidden) {
      finding.evidence.push_back({.text = fmt::format("{} = {} ({})", key, fact->value, fact->from)});
    }
  }
  return finding;
}

/// Whether a signature matches a line of a trial's output. Its captures are added to `facts`.
bool matches_output(const Signature& signature, const std::string& output, Facts& facts, std::string& matched) {
  if (!signature.with.empty() && !RE2::PartialMatch(output, signature.with)) return false;
  if (!signature.unless.empty() && RE2::PartialMatch(output, signature.unless)) return false;
  const Pattern pattern(signature.match);
  for (const auto& line : split(replace_all(output, "`", "'"), "\n")) {
    const auto captures = pattern.find_in(line);
    if (captures.size() <= signature.gives.size()) continue;
    for (std::size_t i = 0; i < signature.gives.size(); ++i) facts.set(signature.gives[i], captures[i + 1], "a trial");
    matched = line;
    return true;
  }
  return false;
}

/// Several problems can make the same trial fail. The trial's output, if it was kept, tells whether this problem did.
std::optional<Finding> blame_for_trial(const Problem& problem, Facts facts) {
  const auto output = facts.get(fmt::format("trial.{}.output", problem.trial));
  std::string line = output ? output->substr(0, output->find('\n')) : "failed";
  const auto matches = [&](const Signature& signature) { return matches_output(signature, *output, facts, line); };
  const bool is_named = output && !problem.signatures.empty() ? std::ranges::any_of(problem.signatures, matches)
                                                              : holds(problem.when, facts) == true;
  if (!is_named) return std::nullopt;
  auto finding = predicted(problem, facts, Confidence::certain);
  finding.evidence.insert(finding.evidence.begin(), {.text = fmt::format("trial {}: {}", problem.trial, line)});
  return finding;
}

/// The fact that the user must supply to make `key` known. Empty if the absence of `key` is itself an answer.
std::string fact_to_ask_for(const std::string& key, const Facts& facts) {
  using enum FactDefinition::Absence;
  const FactDefinition& definition = fact_definition(key);
  if (is_out_of_scope(key, unused_scopes(facts))) return "";
  for (const auto& needed : definition.needs) {
    if (!facts.has(needed)) return needed == "checkout.can_fetch" ? "checkout" : needed;
  }
  const bool is_past_tables = facts.has(key.substr(0, key.find('.')) + ".past_tables");
  return definition.absence == fine || (definition.absence == no_limit && !is_past_tables) ? "" : key;
}

void leave_unjudged(const Problem& problem, Verdict& verdict) {
  Strings missing;
  for (const auto& key : facts_named(problem.when)) {
    if (verdict.facts.has(key)) continue;
    auto wanted = fact_to_ask_for(key, verdict.facts);
    if (wanted.empty()) return;
    add_once(missing, wanted);
  }
  if (!missing.empty()) verdict.unjudged.push_back({problem.id, problem.family, std::move(missing)});
}

/// Adds the problem's outcome to the verdict. Returns whether the problem explains a failed trial.
bool judge(const Problem& problem, Verdict& verdict) {
  const Facts& facts = verdict.facts;
  if (holds(problem.only, facts) == false) return false;
  const auto trial = problem.trial.empty() ? std::nullopt : facts.get("trial." + problem.trial);
  if (auto finding = trial == "failed" ? blame_for_trial(problem, facts) : std::nullopt) {
    verdict.findings.push_back(std::move(*finding));
    return true;
  }
  if (problem.when.empty() && trial != "passed") return false;
  const auto result = trial == "passed" ? false : holds(problem.when, facts);
  if (!result) {
    leave_unjudged(problem, verdict);
  } else if (*result) {
    verdict.findings.push_back(predicted(problem, facts, problem.predicted));
  } else {
    verdict.passed.push_back(problem.id);
  }
  return false;
}

/// A problem with only a `trial` is reported when no other problem explains why that trial failed.
bool is_last_resort(const Problem& problem) {
  return !problem.trial.empty() && problem.when.empty() && problem.signatures.empty();
}

}  // namespace

Facts without_checkout(Facts facts) {
  if (facts.has("torch.cuda") || facts.has("torch.path"))
    facts.fill("project.kind", "extension", "torch is installed, and no source was named");
  return facts;
}

Verdict check_facts(const Problems& problems, const Facts& facts) {
  Verdict verdict{.facts = relevant_facts(facts)};
  std::set<std::string_view> accounted_for;
  for (const auto& problem : problems) {
    if (is_last_resort(problem) || (problem.when.empty() && problem.trial.empty())) continue;
    if (judge(problem, verdict)) accounted_for.insert(problem.trial);
  }
  for (const auto& problem : problems) {
    if (is_last_resort(problem) && !accounted_for.contains(problem.trial)) judge(problem, verdict);
  }
  std::ranges::sort(verdict.findings, {}, [](const Finding& finding) {
    return std::tuple(finding.severity, std::ranges::find(k_cause_order, finding.family), finding.confidence,
                      std::string_view(finding.id));
  });
  return verdict;
}

}  // namespace torchmake
