// Facts that choose between causes may come anywhere in a paste, even after the error. So each failure is first
// reduced to an incident, which is small and lists every cause that fits, and is judged when the text has ended.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/explain/kinds.hpp"
#include "core/knowledge/problem.hpp"
#include "core/log/failures.hpp"

namespace torchmake {

/// A problem's signature, with the patterns that it has beside `match`.
struct Rule {
  const Problem* problem;
  const Signature* signature;
  Pattern with;
  Pattern unless;
};

/// Every signature of every problem. A FailureReader must watch their `match` in this order.
std::vector<Rule> rules_of(const Problems& problems);

/// A rule that fits a failure, as far as the text can tell.
struct Lead {
  const Rule* rule;
  Evidence evidence;
  Role role;
  std::size_t order;   ///< Its diagnostic's place in the failure.
  std::size_t length;  ///< Of the match.
  std::size_t count;
  Facts captures;
};

/// The line that the structure alone points at.
struct Root {
  Evidence evidence;
  Role role;  ///< An error; failing that a suspect; failing that a warning.
  const Kind* kind;
  std::size_t order;
  std::size_t count;
};

struct Incident {
  std::optional<Root> root;
  std::vector<Lead> leads;
  std::optional<Evidence> consequence;  ///< The first line that says that a step failed.
  std::optional<Evidence> wrapper;      ///< The first that says so of the whole build.
  std::string step;
  std::size_t later_errors = 0;  ///< Those that differ from the root.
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

/// Counts `repeat` into `incident` if it is the same fault again, and says whether it was.
bool absorb(Incident& incident, const Incident& repeat);

}  // namespace torchmake
