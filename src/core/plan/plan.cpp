// When no plan exists, each constraint is left out in turn, and stays out if there is still no plan. The constraints
// that remain are a minimal set that conflicts.
#include "core/plan/plan.hpp"

#include <fmt/format.h>

#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_most_reasons = 3;

struct Constraint {
  std::string text;
  std::function<void(PlanRequest&)> drop;
  bool is_negotiable = true;
};

/// The constraints that the user is most willing to give up come first.
std::vector<Constraint> constraints_of(const PlanRequest& request) {
  std::vector<Constraint> all;
  if (!request.cuda.empty()) all.push_back({"CUDA " + request.cuda, [](PlanRequest& rest) { rest.cuda.clear(); }});
  if (!request.torch.empty()) all.push_back({"torch " + request.torch, [](PlanRequest& rest) { rest.torch.clear(); }});
  for (const auto& name : request.with)
    all.push_back({name, [name](PlanRequest& rest) { std::erase(rest.with, name); }});

  auto gpus = request.gpus;
  std::ranges::sort(gpus, {}, [](const NamedGpu& gpu) { return Arch::parse(gpu.model.capability); });
  for (const auto& gpu : gpus) {
    const auto code = gpu.model.target.empty() ? "capability " + gpu.model.capability : gpu.model.target;
    const auto drop = [name = gpu.name](PlanRequest& rest) {
      std::erase_if(rest.gpus, [&](const NamedGpu& other) { return other.name == name; });
    };
    all.push_back({code.ends_with(gpu.name) ? "a GPU of " + code : fmt::format("{} ({})", gpu.name, code), drop});
  }
  for (const auto& [key, label] : {std::pair("os.name", ""), std::pair("glibc.version", "glibc "),
                                   std::pair("jetpack.version", "JetPack "), std::pair("l4t.version", "L4T ")}) {
    if (const auto value = request.machine.get(key)) {
      all.push_back({label + *value, [fact = key](PlanRequest& rest) { rest.machine.erase(fact); }, false});
    }
  }
  return all;
}

Plans plans_for(const Problems& problems, const PlanRequest& request) {
  Rejections ignored;
  return search_plans(problems, request, ignored);
}

/// Drops one conflicting constraint if that is enough, else as many as needed. The machine's system is never changed.
/// GPUs are dropped last, and a plan without any GPU must not keep a CUDA toolkit.
void find_nearest(const Problems& problems, const PlanRequest& request, const std::vector<Constraint>& all,
                  PlanResult& result) {
  for (const auto& constraint : all) {
    if (!constraint.is_negotiable || !contains(result.clash, constraint.text)) continue;
    PlanRequest rest = request;
    constraint.drop(rest);
    if (rest.gpus.size() < request.gpus.size() && rest.gpus.empty() && !rest.cuda.empty()) continue;
    result.nearest = plans_for(problems, rest);
    result.dropped = {constraint.text};
    if (!result.nearest.empty()) return;
  }
  PlanRequest rest = request;
  result.dropped.clear();
  for (const auto& constraint : all) {
    if (!constraint.is_negotiable) continue;
    constraint.drop(rest);
    result.dropped.push_back(constraint.text);
    result.nearest = plans_for(problems, rest);
    if (!result.nearest.empty()) return;
  }
}

}  // namespace

PlanResult make_plans(const Problems& problems, const PlanRequest& request) {
  Rejections rejections;
  PlanResult result{.plans = search_plans(problems, request, rejections)};
  if (!result.plans.empty()) return result;

  const auto all = constraints_of(request);
  PlanRequest core = request;
  core.any_gpu = core.any_gpu || !request.gpus.empty();
  for (const auto& constraint : all) {
    PlanRequest rest = core;
    constraint.drop(rest);
    Rejections fewer;
    if (search_plans(problems, rest, fewer).empty()) {
      core = std::move(rest);
      rejections = std::move(fewer);
    } else {
      result.clash.push_back(constraint.text);
    }
  }
  rejections.reasons.resize(std::min(rejections.reasons.size(), k_most_reasons));
  std::erase_if(rejections.findings,
                [&](const Finding& finding) { return !contains(rejections.reasons, finding.summary); });
  result.reasons = std::move(rejections.reasons);
  result.findings = std::move(rejections.findings);
  find_nearest(problems, request, all, result);
  return result;
}

}  // namespace torchmake
