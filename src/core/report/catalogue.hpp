// The known problems, described in general: with no machine's facts in their texts.
#pragma once

#include <string>

#include "core/explain/explainer.hpp"
#include "core/knowledge/problem.hpp"
#include "core/report/json.hpp"

namespace torchmake {

/// The guesses that `explain` makes where no problem matches, as problems.
Problems guessed_problems();

/// The problems that an id or a family name selects, sorted by family. "" selects all. Throws InputError.
Problems select_problems(Problems all, const std::string& typed);

/// Parses the ids given to --waive, which may use any letter case and commas. Throws InputError for an unknown id.
Strings problem_ids(const Strings& typed);

/// One problem in full, or a list of several.
std::string problems_text(const Problems& problems);
Json problems_json(const Problems& problems);

/// The ways in which a problem fails its own examples or breaks the rules of docs/extending.md. The examples run
/// against `all` the problems, and `explainer` must have been made from that same list.
Strings test_problem(const Problem& problem, const Problems& all, Explainer& explainer);

}  // namespace torchmake
