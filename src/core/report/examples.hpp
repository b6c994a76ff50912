#pragma once

#include "core/explain/explainer.hpp"
#include "core/knowledge/problem.hpp"

namespace torchmake {

/// How a problem falls short of its own examples and of docs/problems.md, when it competes with `all`, which
/// `explainer` must know.
Strings test_problem(const Problem& problem, const Problems& all, Explainer& explainer);

}  // namespace torchmake
