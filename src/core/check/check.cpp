#include "core/check/check.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "core/knowledge/derive.hpp"

namespace torchmake {
namespace {

/// Each family's choices depend on those before it: the source and the installed torch limit the GPUs, which limit
/// the toolkit, which limits the driver and the compiler.
constexpr std::array<std::string_view, 7> k_cause_order = {"checkout", "python-env",    "gpu-arch",    "cuda-toolkit",
                                                           "driver",   "host-compiler", "cuda-library"};

using KeyStarts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view key, KeyStarts starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return key.starts_with(start); });
}

/// Whether a fact can matter to the build that the (derived) facts describe.
bool bears_on_build(std::string_view key, const Facts& facts) {
  // The installed torch is about to be replaced.
  const bool is_installed_torch = starts_with_any(key, {"torch.hip", "torch.abi", "torch.archs", "torch.serves_gpu"}) ||
                                  key == "torch.cuda" || key == "torch.cuda_major" || key == "torch.cuda_tag";
  if (is_installed_torch && facts.is("project.kind", "pytorch")) return false;
  if (facts.is("cuda.used", "true") || key.ends_with(".used")) return true;
  if (starts_with_any(key, {"cuda.", "nvcc.", "cudnn.", "nccl.", "toolkit.", "build.arch", "build.cuda_",
                            "build.torch_min", "build.serves_gpu", "trial.nvcc-", "env.TORCH_CUDA_ARCH_LIST"})) {
    return false;
  }
  // A CPU-only torch beside a GPU is worth a word, unless the CPU is what was asked for.
  const bool wants_cpu = parse_switch(facts.text("env.USE_CUDA")) == false || facts.is("project.cuda", "false");
  return !wants_cpu || !starts_with_any(key, {"gpu.", "driver.", "torch.cuda", "torch.arch", "torch.serves_gpu"});
}

Facts facts_that_bear(const Facts& given) {
  Facts facts = derive_facts(given);
  Strings idle;
  for (const auto& [key, fact] : facts.all()) {
    if (!bears_on_build(key, facts)) idle.push_back(key);
  }
  for (const auto& key : idle) facts.erase(key);
  return facts;
}

Finding predicted(const Problem& problem, const Facts& facts, Confidence confidence) {
  auto finding = make_finding(problem, facts, confidence);
  for (const auto& key : facts_named(problem.when)) {
    if (const Fact* fact = facts.find(key); fact != nullptr && !key.ends_with(".used") && key != "project.kind") {
      finding.evidence.push_back({.text = fmt::format("{} = {} ({})", key, fact->value, fact->from)});
    }
  }
  return finding;
}

/// Whether a signature matches a line of a trial's output. Its captures are added to `facts`.
bool matches_output(const Signature& signature, const std::string& output, Facts& facts, std::string& matched) {
  if (!signature.with.empty() && !RE2::PartialMatch(output, signature.with)) return false;
  if (!signature.unless.empty() && RE2::PartialMatch(output, signature.unless)) return false;
  const RE2 pattern(signature.match);
  std::vector<re2::StringPiece> captures(signature.gives.size() + 1);
  for (const auto& line : split(replace_all(output, "`", "'"), "\n")) {
    if (!pattern.Match(line, 0, line.size(), RE2::UNANCHORED, captures.data(), static_cast<int>(captures.size()))) {
      continue;
    }
    for (std::size_t i = 0; i < signature.gives.size(); ++i) {
      facts.set(signature.gives[i], {captures[i + 1].data(), captures[i + 1].size()}, "a trial");
    }
    matched = line;
    return true;
  }
  return false;
}

/// Several problems can fail one trial, so its output, where it was kept, says whether this one did.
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

/// These facts exist only when something is set or amiss, so their absence is an answer.
bool is_absent_when_fine(std::string_view key) {
  return starts_with_any(key, {"env.", "jit.", "tree.", "driver.error", "disk.temporary", "memory.address_limit",
                               "torch.openmp"}) ||
         key.ends_with(".missing") || key.ends_with(".misnamed") || key.ends_with(".past_tables");
}

/// What must be learned for an unknown fact to be known. Empty where there is nothing to learn: a release that is in
/// the tables and has no such limit, say.
std::string wanted_for(const std::string& key, const Facts& facts) {
  static const Variables k_roots = {
      {"build", "build.archs"},  {"cuda", "cuda.version"},    {"cudnn", "cudnn.version"}, {"driver", "driver.version"},
      {"gpu", "gpu.capability"}, {"project", "project.kind"}, {"source", "project.kind"}, {"torch", "torch.version"}};
  if (is_absent_when_fine(key) || !bears_on_build(key, facts)) return "";
  const auto subject = key.substr(0, key.find('.'));
  if (subject == "checkout" && !facts.has("checkout.can_fetch")) return "checkout";
  const auto root = k_roots.find(subject);
  if (root == k_roots.end()) return key;
  if (!facts.has(root->second)) return root->second;
  if (subject == "project" || subject == "source") return "";
  if (key == "torch.cuda_major") return facts.has("torch.cuda") ? "" : "torch.cuda";
  if (key.ends_with(".serves_gpu") && !facts.has("gpu.capability")) return "gpu.capability";
  const bool is_limit = key.ends_with("_min") || key.ends_with("_max");
  if (key == "build.arch_rejected" || (is_limit && subject == "torch" && facts.is("project.kind", "extension")))
    return "";
  return is_limit && !facts.has(subject + ".past_tables") ? "" : key;
}

void leave_unjudged(const Problem& problem, Verdict& verdict) {
  Strings missing;
  for (const auto& key : facts_named(problem.when)) {
    if (verdict.facts.has(key)) continue;
    auto wanted = wanted_for(key, verdict.facts);
    if (wanted.empty()) return;
    add_once(missing, wanted);
  }
  if (!missing.empty()) verdict.unjudged.push_back({problem.id, problem.family, std::move(missing)});
}

/// Whether the problem was blamed for its trial's failure.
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

/// One with a trial and nothing else stands for a failure that no other problem accounts for.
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
  Verdict verdict{.facts = facts_that_bear(facts)};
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
