// What `env --json` wrote, through `check --from` and `plan --from`. Any fact can have any value here.
#include "core/plan/plan.hpp"
#include "core/report/plan.hpp"
#include "properties.hpp"

namespace torchmake {

void fuzz(std::string_view input) {
  const Facts machine = described_machine(input);
  if (machine.all().empty()) return;
  require_usable(machine);

  // A search costs as much as a hundred checks.
  if (input.size() % 32 != 0) return;
  const PlanRequest request = plan_request({}, machine);
  const PlanResult result = make_plans(builtin_problems(), request);
  require_plain(plans_text(request, result));
  require_json(json_document(plans_json(request, result)));
}

}  // namespace torchmake
