#pragma once

#include <optional>
#include <vector>

#include "core/explain/explainer.hpp"
#include "core/explain/incident.hpp"

namespace torchmake {

/// All that is kept of the logs once they are read.
struct LogSummary {
  std::vector<Incident> incidents;
  std::optional<Evidence> consequence;  ///< The first sign that a step failed.
  std::optional<Evidence> wrapper;      ///< The first sign that the whole build failed.
  std::size_t steps = 0;
  Facts known;
  Facts read;
};

/// Chooses each incident's cause, and puts the causes in order.
Explanation judge_log(const LogSummary& log, const Problems& problems);

}  // namespace torchmake
