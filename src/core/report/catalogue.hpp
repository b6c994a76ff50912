// The known problems, described in general: with no machine's facts in their texts.
#pragma once

#include <string>

#include "core/explain/explainer.hpp"
#include "core/knowledge/problem.hpp"
#include "core/report/json.hpp"

namespace torchmake {

/// The guesses that `explain` makes where no problem matches, as problems.
Problems guessed_problems();

/// The problems or the guess that an id or a family names, by family; all problems for "". Throws InputError.
Problems select_problems(Problems all, const std::string& typed);

/// The ids given to --waive, in any letter case and with commas. Throws InputError for an id that no finding has.
Strings problem_ids(const Strings& typed);

/// One problem in full, or a list of several.
std::string problems_text(const Problems& problems);
Json problems_json(const Problems& problems);

/// How a problem falls short of its own examples and of docs/problems.md, when it competes with `all`, which
/// `explainer` must know.
Strings test_problem(const Problem& problem, const Problems& all, Explainer& explainer);

}  // namespace torchmake
