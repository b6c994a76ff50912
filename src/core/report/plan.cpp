#include "core/report/plan.hpp"

#include <fmt/format.h>

#include "core/knowledge/tables.hpp"
#include "core/report/commands.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

std::string plan_title(const Plan& plan) {
  Strings parts;
  for (const auto& [key, label] : {std::pair("torch", "torch"), std::pair("jetpack", "JetPack"),
                                   std::pair("cuda", "CUDA"), std::pair("rocm", "ROCm"), std::pair("cudnn", "cuDNN"),
                                   std::pair("gcc", "GCC"), std::pair("python", "Python")}) {
    const bool is_chosen = plan.kind == PlanKind::source || find_action<CreateEnvironment>(plan.steps) != nullptr ||
                           std::string_view(key) != "python";
    if (is_chosen && plan.versions.contains(key)) parts.push_back(fmt::format("{} {}", label, plan.versions.at(key)));
  }
  if (!plan.versions.contains("cuda") && !plan.versions.contains("rocm")) parts.emplace_back("CPU only");
  return fmt::format("{}: {}", plan.kind == PlanKind::wheel ? "Official wheel" : "Build from source",
                     join(parts, ", "));
}

std::string numbered_plans(const Plans& plans) {
  std::string text;
  int number = 0;
  for (const auto& plan : plans) {
    text += fmt::format("\n{}. {}\n", ++number, printable(plan_title(plan)));
    for (const auto& line : plan.needs) text += fmt::format("   needs: {}\n", printable(line));
    for (const auto& line : plan.gives_up) text += fmt::format("   gives up: {}\n", printable(line));
    for (const auto& line : plan.notes) text += fmt::format("   note: {}\n", printable(line));
    for (const auto& line : action_commands(plan.steps, plan.facts)) text += fmt::format("     {}\n", printable(line));
  }
  return text;
}

std::string request_text(const PlanRequest& request, const PlanResult& result) {
  const Plans& plans = result.plans.empty() ? result.nearest : result.plans;
  Strings parts;
  for (const auto& [name, model] : request.gpus) {
    const auto code = model.target.empty() ? "capability " + model.capability : model.target;
    parts.push_back(code.ends_with(name) ? code : fmt::format("{} ({})", name, code));
  }
  if (parts.empty()) parts.emplace_back("no known GPU (name one with --gpu)");
  if (!plans.empty()) parts.push_back(fill_in("{os.name} on {cpu.arch}", plans.front().facts).value_or(""));
  for (const char* phrase : {"glibc {glibc.version}", "driver {driver.version}", "Python {python.version}"}) {
    if (const auto text = fill_in(phrase, request.machine)) parts.push_back(*text);
  }
  return printable(join(parts, ", "));
}

std::string table_limits() {
  return fmt::format("The tables end at torch {} and CUDA {}.", tables().torch.back().text("version"),
                     tables().cuda.back().text("version"));
}

Json plan_list_json(const Plans& plans) {
  Json list = Json::array();
  for (const auto& plan : plans) {
    list.push_back({{"kind", plan.kind == PlanKind::wheel ? "wheel" : "source"},
                    {"title", plan_title(plan)},
                    {"versions", plan.versions},
                    {"env", plan.env},
                    {"needs", plan.needs},
                    {"gives_up", plan.gives_up},
                    {"notes", plan.notes},
                    {"commands", action_commands(plan.steps, plan.facts)},
                    {"facts", facts_json(plan.facts)}});
  }
  return list;
}

}  // namespace

std::string plans_text(const PlanRequest& request, const PlanResult& result) {
  const auto end = fmt::format("\n{}\n", table_limits());
  const auto start = fmt::format("For {}\n", request_text(request, result));
  if (!result.plans.empty()) return start + numbered_plans(result.plans) + end;
  auto text = start;
  text += fmt::format("\nNo plan. {}: {}\n", result.clash.size() > 1 ? "These conflict" : "Nothing works with",
                      printable(join(result.clash, " + ")));
  for (const auto& reason : result.reasons) text += fmt::format("  {}\n", printable(reason));
  if (result.nearest.empty()) return text + end;
  text += fmt::format("\nThe closest working plans leave out {}:\n", printable(join(result.dropped, " and ")));
  return text + numbered_plans(result.nearest) + end;
}

Json plans_json(const PlanRequest& request, const PlanResult& result) {
  Facts facts = request.machine;
  for (std::size_t i = 0; i < request.gpus.size(); ++i) {
    const auto& [name, model] = request.gpus[i];
    facts.fill(fmt::format("gpu.{}.name", i), name, "--gpu");
    facts.fill(fmt::format("gpu.{}.capability", i), model.capability, "the table's row for " + name);
    facts.fill(fmt::format("gpu.{}.target", i), model.target, "the table's row for " + name);
  }
  Json json = {
      {"for", request_text(request, result)}, {"plans", plan_list_json(result.plans)}, {"limits", table_limits()}};
  if (result.plans.empty()) {
    json["clash"] = result.clash;
    json["reasons"] = result.reasons;
    json["findings"] = findings_json(result.findings, facts);
    json["dropped"] = result.dropped;
    json["nearest"] = plan_list_json(result.nearest);
  }
  json["facts"] = facts_json(facts);
  return json;
}

}  // namespace torchmake
