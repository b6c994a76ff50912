// The facts that decide between causes may appear anywhere in the text, even after the error. So each failure is first
// reduced to an incident, a small record of every possible cause. Incidents are judged after the text has ended.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/explain/kinds.hpp"
#include "core/knowledge/problem.hpp"
#include "core/log/failures.hpp"

namespace torchmake {

/// A problem's signature, with its `with` and `unless` patterns.
struct Rule {
  const Problem* problem;
  const Signature* signature;
  Pattern with;
  Pattern unless;
};

/// Every signature of every problem. The FailureReader must be given their `match` patterns in this order.
std::vector<Rule> rules_of(const Problems& problems);

/// A rule that matches a failure's text. The facts have not been checked yet.
struct RuleHit {
  const Rule* rule;
  Evidence evidence;
  Role role;
  std::size_t order;   ///< The index of the matching diagnostic in the failure.
  std::size_t length;  ///< The length of the matched text.
  std::size_t count;
  Facts captures;
};

/// The line that looks like the cause, judged by the lines' roles and without any signature.
struct Root {
  Evidence evidence;
  Role role;  ///< An error if there is any, else a suspect, else a warning.
  const Kind* kind;
  std::size_t order;
  std::size_t count;
};

struct Incident {
  std::optional<Root> root;
  std::vector<RuleHit> rule_hits;
  std::optional<Evidence> consequence;  ///< The first line that says that a step failed.
  std::optional<Evidence> wrapper;      ///< The first line that says that the whole build failed.
  std::string step;
  std::size_t later_errors = 0;  ///< The number of errors that differ from the root.
  bool is_fatal = false;
  bool is_confirmed = false;  ///< The log shows that the build failed there.
  bool is_passed = false;     ///< The log shows that the configuration or the build passed after it.
  bool in_configure = false;
  std::size_t position = 0;
  std::size_t passage = 0;

  bool has_error() const { return root && root->role == Role::error; }
};

Incident make_incident(const Failure& failure, const std::string& file, const std::vector<Rule>& rules,
                       const FailureReader& reader);

/// If `repeat` is the same error again, adds its counts to `incident` and returns true.
bool absorb(Incident& incident, const Incident& repeat);

}  // namespace torchmake
