#pragma once

#include <string>
#include <vector>

#include "core/knowledge/problem.hpp"

namespace torchmake {

/// A problem that the known facts neither confirm nor rule out.
struct Unjudged {
  std::string id;
  std::string family;
  Strings missing;  ///< The unknown facts that are needed to decide.
};

struct Verdict {
  Findings findings;  ///< Errors first, and causes before what follows from them.
  Strings passed;     ///< The ids of the problems that the facts rule out.
  std::vector<Unjudged> unjudged;
  Facts facts;  ///< The given facts that apply to this build, and the facts derived from them.
};

/// For when the user names no source folder: if torch is installed, assumes that an extension will be built.
Facts without_checkout(Facts facts);

/// Judges each problem that has a `when` or a `trial`. A finding's evidence is the facts that predict it.
Verdict check_facts(const Problems& problems, const Facts& facts);

}  // namespace torchmake
