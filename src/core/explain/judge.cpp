#include "core/explain/judge.hpp"

#include <fmt/core.h>

#include <tuple>

#include "core/check/check.hpp"
#include "core/knowledge/derive.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_most_findings = 20;
/// After this many further steps with no sign of failure, the build has outlived a line: an error, or any other.
constexpr std::size_t k_steps_past_error = 20;
constexpr std::size_t k_steps_past_line = 3;

/// How good a claim a finding has to be the root cause, best first.
enum class Claim {
  failure,   ///< An error, or a known line where the build failed.
  line,      ///< A known line near the end, that has no error's shape.
  suspect,   ///< From here to `hint`, reported only when nothing better explains the log.
  outlived,  ///< An error that the build went on from.
  hint,      ///< An unknown warning near the end.
  warning,   ///< A known warning near the end.
  passed,    ///< A known line that the build went on from.
};

struct Candidate {
  Claim claim;
  Finding finding;
  const Incident* incident;
  Facts captures;
  bool is_known = true;
};

Facts facts_for(const LogSummary& log, const Facts& captures) {
  Facts facts = log.known;
  facts.fill(captures);
  facts.fill(log.read);
  return derive_facts(std::move(facts));
}

/// A lead that the facts allow.
struct Fit {
  const Lead* lead;
  Facts facts;
  int conditions;
  bool is_doubted = false;  ///< Facts from elsewhere in the text speak against it.

  const Problem& problem() const { return *lead->rule->problem; }
  bool is_broad() const { return lead->rule->signature->fallback; }
  /// Specific before broad, errors before other lines, early before late; then as docs/problems.md says.
  auto rank() const {
    return std::tuple(is_broad(), is_doubted, lead->role != Role::error, lead->order, -conditions,
                      lead->rule->signature->confidence == Confidence::guess, SIZE_MAX - lead->length);
  }
};

std::vector<Fit> fits_of(const Incident& incident, const LogSummary& log) {
  std::vector<Fit> fits;
  for (const auto& lead : incident.leads) {
    Fit fit{&lead, facts_for(log, lead.captures), lead.rule->with.text().empty() ? 0 : 1};
    const Problem& problem = fit.problem();
    if (holds(problem.only, fit.facts) == false) continue;
    fit.is_doubted = holds(problem.when, fit.facts) == false;
    if (fit.is_doubted) {
      // A paste's versions are often of another compiler or machine than the one that failed. They cannot undo a
      // tool's unmistakable words.
      fit.facts = facts_for({.known = log.known}, lead.captures);
      if (lead.rule->signature->confidence != Confidence::certain || holds(problem.when, fit.facts) == false) continue;
    }
    for (const auto* condition : {&problem.when, &problem.only}) {
      for (const auto& comparison : *condition) fit.conditions += holds(comparison, fit.facts) == true ? 1 : 0;
    }
    fits.push_back(std::move(fit));
  }
  sort_stably(fits, &Fit::rank);
  return fits;
}

bool is_outlived(const Incident& incident, const LogSummary& log) {
  if (incident.is_confirmed) return false;
  const std::size_t steps = log.steps - incident.position;
  if (!incident.has_error()) return incident.is_passed || steps >= k_steps_past_line;
  return steps >= (incident.in_configure ? 1 : k_steps_past_error);
}

Finding finding_of(const Fit& fit) {
  Finding finding = make_finding(fit.problem(), fit.facts, fit.lead->rule->signature->confidence);
  if (fit.is_doubted) finding.confidence = Confidence::likely;
  finding.evidence = {fit.lead->evidence};
  finding.count = fit.lead->count;
  return finding;
}

/// The finding for a failure's cause, which points at the failure's first line of note.
Finding known_cause(const Fit& best, const std::vector<Fit>& fits, const Incident& incident) {
  Finding finding = finding_of(best);
  std::size_t first = best.lead->order;
  for (const auto& other : fits) {
    if (&other.problem() != &best.problem() || other.lead->order == best.lead->order) continue;
    if (other.lead->role == best.lead->role) finding.count += other.lead->count;
    if (other.lead->order < first && other.lead->role != Role::note) {
      first = other.lead->order;
      finding.evidence = {other.lead->evidence, best.lead->evidence};
    }
  }
  const auto& root = incident.root;
  const bool is_afterword = best.lead->role == Role::consequence || best.lead->role == Role::wrapper;
  if (root && root->order < first && (root->role == Role::error || (root->role == Role::suspect && is_afterword))) {
    finding.evidence.insert(finding.evidence.begin(), root->evidence);
    finding.confidence = std::max(finding.confidence, Confidence::likely);
  }
  return finding;
}

std::optional<Candidate> cause_of(const Incident& incident, const std::vector<Fit>& fits, const LogSummary& log) {
  const bool outlived = is_outlived(incident, log);
  const auto best = std::ranges::find_if(fits, [&](const Fit& fit) {
    if (fit.lead->role == Role::error) return fit.problem().severity == Severity::error || incident.is_confirmed;
    return fit.problem().severity == Severity::error && !(fit.is_broad() && incident.has_error());
  });
  if (best != fits.end()) {
    Candidate cause{Claim::line, known_cause(*best, fits, incident), &incident, best->lead->captures};
    if (outlived && incident.has_error()) {
      cause.claim = Claim::outlived;
    } else if (outlived) {
      if (best->is_broad()) return std::nullopt;
      cause.claim = Claim::passed;
    } else if (incident.has_error() || ((incident.is_confirmed || incident.consequence) && !best->is_broad())) {
      cause.claim = Claim::failure;
    } else if (best->is_broad()) {
      cause.claim = Claim::suspect;
    }
    cause.finding.severity = cause.claim == Claim::passed ? Severity::warning : Severity::error;
    return cause;
  }

  const auto& root = incident.root;
  if (!root || (outlived && !incident.has_error())) return std::nullopt;
  // A problem of lesser severity has said what this line means.
  if (std::ranges::any_of(fits, [&](const Fit& fit) { return fit.lead->order == root->order; })) return std::nullopt;
  Candidate cause{Claim::suspect, root->kind->finding, &incident, {}, false};
  cause.finding.evidence = {root->evidence};
  cause.finding.count = root->count;
  if (root->role == Role::error) cause.claim = outlived ? Claim::outlived : Claim::failure;
  if (root->role == Role::warning) {
    cause.claim = Claim::hint;
    cause.finding.severity = Severity::warning;
  }
  return cause;
}

std::vector<Candidate> candidates_of(const LogSummary& log) {
  std::vector<Candidate> all;
  for (const auto& incident : log.incidents) {
    const auto fits = fits_of(incident, log);
    if (auto cause = cause_of(incident, fits, log)) {
      cause->finding.step = incident.step;
      const std::size_t others = incident.later_errors + (incident.has_error() ? incident.root->count : 0);
      if (others > cause->finding.count) {
        const auto more = counted(others - cause->finding.count, "other error");
        cause->finding.detail =
            trim(fmt::format("{} The step's {} may follow from this one.", cause->finding.detail, more));
      }
      all.push_back(std::move(*cause));
    }
    for (const auto& fit : fits) {
      if (fit.problem().severity == Severity::error) continue;
      const Claim claim = is_outlived(incident, log) ? Claim::passed : Claim::warning;
      all.push_back({claim, finding_of(fit), &incident, fit.lead->captures});
    }
  }
  sort_stably(all, &Candidate::claim);
  return all;
}

/// Whether a candidate only repeats, or follows from, one that is already reported.
bool follows_from(const Candidate& later, const Candidate& earlier) {
  if (earlier.claim > Claim::hint || later.claim > Claim::hint) return false;
  if (later.claim >= Claim::suspect) return true;
  const Incident& incident = *later.incident;
  return !later.is_known && incident.passage == earlier.incident->passage && incident.step.empty();
}

std::vector<Candidate> without_repeats(std::vector<Candidate> all) {
  std::vector<Candidate> kept;
  for (auto& candidate : all) {
    const auto same = std::ranges::find_if(
        kept, [&](const Candidate& other) { return candidate.is_known && other.finding.id == candidate.finding.id; });
    if (same != kept.end()) {
      if (same->claim == candidate.claim && same->incident != candidate.incident) {
        same->finding.count += candidate.finding.count;
      }
    } else if (kept.size() < k_most_findings &&
               std::ranges::none_of(kept, [&](const Candidate& other) { return follows_from(candidate, other); })) {
      kept.push_back(std::move(candidate));
    }
  }
  return kept;
}

/// Says that the cause is missing. Where only pip or the like says "failed", the output that it quotes is whole, and
/// a warning at its end is a better lead.
void add_incomplete(Findings& findings, const std::vector<Candidate>& kept, const LogSummary& log,
                    const Problems& problems, const Facts& facts) {
  const auto own = std::ranges::find(problems, "incomplete-log", &Problem::id);
  const Problem& problem = own != problems.end() ? *own : builtin_problem("incomplete-log");
  Finding finding = make_finding(problem, facts, log.consequence ? Confidence::certain : Confidence::likely);
  finding.evidence = {log.consequence ? *log.consequence : *log.wrapper};
  const bool warning_leads = !log.consequence && !kept.empty() && kept.front().claim <= Claim::warning &&
                             kept.front().finding.severity == Severity::warning;
  findings.insert(findings.begin() + (warning_leads ? 1 : 0), std::move(finding));
}

/// What the machine in the text is bound to run into, beside what the log shows. Lesser risks matter only when the
/// log shows no cause.
void add_predictions(Findings& findings, const Problems& problems, const Facts& facts) {
  const bool has_cause = !contains(findings, "incomplete-log", &Finding::id);
  for (auto& predicted : check_facts(problems, facts).findings) {
    if ((has_cause && predicted.severity != Severity::error) || contains(findings, predicted.id, &Finding::id))
      continue;
    predicted.confidence = std::max(predicted.confidence, Confidence::likely);
    findings.push_back(std::move(predicted));
  }
}

}  // namespace

Explanation judge_log(const LogSummary& log, const Problems& problems) {
  const auto kept = without_repeats(candidates_of(log));
  Facts captures;
  Findings findings;
  for (const auto& candidate : kept) {
    findings.push_back(candidate.finding);
    for (const auto& [key, fact] : candidate.captures.all()) {
      if (!key.starts_with("match.")) captures.fill(key, fact.value, fact.from);
    }
  }
  Facts facts = facts_for(log, captures);
  if (!has_error(findings) && (log.consequence || log.wrapper)) {
    add_incomplete(findings, kept, log, problems, facts);
  }
  if (has_error(findings)) {
    add_predictions(findings, problems, facts);
    sort_stably(std::span(findings).subspan(1), &Finding::severity);
  }
  return {std::move(findings), std::move(facts)};
}

}  // namespace torchmake
