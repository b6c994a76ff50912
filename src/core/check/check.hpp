#pragma once

#include <string>
#include <vector>

#include "core/knowledge/problem.hpp"

namespace torchmake {

/// A problem that may be present, for all that is known.
struct Unjudged {
  std::string id;
  std::string family;
  Strings missing;  ///< The facts that would settle it.
};

struct Verdict {
  Findings findings;  ///< Errors first, and causes before what follows from them.
  Strings passed;     ///< The ids of the problems that the facts rule out.
  std::vector<Unjudged> unjudged;
  Facts facts;  ///< What was judged: the given facts that bear on this build, and those derived from them.
};

/// With no source named, a machine that has torch is judged as the place to build an extension.
Facts without_checkout(Facts facts);

/// Judges each problem that has a `when` or a `trial`. A finding's evidence is the facts that predict it.
Verdict check_facts(const Problems& problems, const Facts& facts);

}  // namespace torchmake
