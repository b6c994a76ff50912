#pragma once

#include <string>

#include "core/plan/plan.hpp"
#include "core/report/json.hpp"

namespace torchmake {

std::string plans_text(const PlanRequest& request, const PlanResult& result);
Json plans_json(const PlanRequest& request, const PlanResult& result);

}  // namespace torchmake
