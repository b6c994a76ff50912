// Tests a choice: turns it into the facts of a machine that has those versions, and runs `check` on them.
#include <ranges>

#include "core/check/check.hpp"
#include "core/knowledge/tables.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_planned = "the plan";
constexpr std::string_view k_conda_table = "data/tables/toolchains.toml";
constexpr int k_oldest_gcc = 5;

/// The facts for building an extension against the chosen torch, or for using its wheel.
Facts with_torch_installed(Facts facts, const TargetMachine& machine, const Choice& choice) {
  facts.set("project.kind", "extension", k_planned);
  if (choice.cuda.empty()) facts.set("torch.cuda", "none", k_planned);
  if (choice.toolkit != nullptr) facts.set("torch.cuda", choice.toolkit->text("version"), k_planned);
  facts.set("torch.hip", choice.rocm.empty() ? "none" : choice.rocm, k_planned);
  if (!machine.archs.empty()) {
    facts.set("torch.archs", choice.wheel != nullptr ? choice.wheel->text("archs") : arch_list(choice.archs),
              k_planned);
  }
  return facts;
}

/// The findings that rule the choice out. Other warnings are stored in the choice.
Findings blockers(const TargetMachine& machine, Choice& choice) {
  Findings errors;
  choice.warnings.clear();
  const auto ask = [&](const Facts& facts, const Strings& refused) {
    for (auto& finding : check_facts(machine.problems, facts).findings) {
      if (finding.severity == Severity::error || contains(refused, finding.id)) {
        errors.push_back(std::move(finding));
      } else if (finding.severity == Severity::warning) {
        choice.warnings.push_back(std::move(finding));
      }
    }
  };
  const Facts facts = facts_of_choice(machine, choice);
  ask(facts, {});
  for (const Recipe* companion : machine.companions) {
    if (!errors.empty() || !is_compiled(*companion, choice)) continue;
    Facts extension = with_torch_installed(facts, machine, choice);
    extension.set("project.name", companion->name, k_planned);
    ask(extension, companion->plan->refuse);
  }
  return errors;
}

bool turns_parts_off(const Fix& fix) {
  const auto* action = find_action<SetVariables>(fix.actions);
  return action != nullptr && !action->set.empty() && std::ranges::all_of(action->set, [](const auto& variable) {
           return variable.first.starts_with("USE_") && variable.first != "USE_CUDA" && variable.second == "0";
         });
}

/// Changes the choice in a way that may avoid the error. Returns false if no workaround is known.
bool work_around(const TargetMachine& machine, const Finding& blocker, Choice& choice) {
  const auto fix = std::ranges::find_if(blocker.fixes, turns_parts_off);
  if (fix != blocker.fixes.end() && choice.kind == PlanKind::source) {
    const auto before = choice.env.size();
    choice.env.merge(Variables(find_action<SetVariables>(fix->actions)->set));
    if (choice.env.size() != before) choice.gives_up.push_back(fix->text);
    return true;
  }
  const auto is_glibc = [](const Evidence& evidence) { return evidence.text.starts_with("glibc.version"); };
  if (machine.jetpack != nullptr || std::ranges::none_of(blocker.evidence, is_glibc)) return false;
  static const Row k_conda = read_row({k_conda_table, embedded_text(k_conda_table)});
  choice.sysroot = k_conda.text("planned_sysroot");
  return true;
}

/// A compiler that is much newer than the source fails in ways that no rule lists. So the limit is the newest GCC that
/// the toolkits of this release's official wheels accept.
int newest_gcc_to_offer(const TargetMachine& machine, const Choice& choice) {
  const auto limit = [](const Row& row, const char* column) { return Version::parse(row.text(column))->part(0); };
  int newest = k_oldest_gcc;
  for (const auto& cuda : choice.release->list("cuda_wheels")) {
    const Row& row = *release_row(tables().cuda, cuda);
    if (!contains(row.list("unverified"), "arch_min")) newest = std::max(newest, limit(row, "gcc_max"));
  }
  if (choice.toolkit == nullptr) return newest;
  const bool is_capped = takes_toolkit_from_conda(machine, choice) && choice.toolkit->has("conda_gcc_max");
  return std::min(newest, limit(*choice.toolkit, is_capped ? "conda_gcc_max" : "gcc_max"));
}

bool choose_gcc(const TargetMachine& machine, Choice& choice, Rejections& rejections) {
  const int newest = newest_gcc_to_offer(machine, choice);
  // conda's nvcc and its sysroots come with conda's compiler.
  const bool may_keep =
      machine.installed.is("cxx.id", "gcc") && choice.sysroot.empty() && !takes_toolkit_from_conda(machine, choice);
  if (const auto installed = machine.installed.version("cxx.version");
      may_keep && installed && installed->part(0) <= newest) {
    choice.gcc = installed->text();
    choice.keeps_gcc = blockers(machine, choice).empty();
    if (choice.keeps_gcc) return true;
  }
  Findings errors;
  for (int major = newest; major >= k_oldest_gcc; --major) {
    choice.gcc = std::to_string(major);
    auto found = blockers(machine, choice);
    if (found.empty()) return true;
    if (errors.empty()) errors = std::move(found);
  }
  for (const auto& error : errors) rejections.add(error);
  return false;
}

void choose_cudnn(const TargetMachine& machine, Choice& choice) {
  if (choice.keeps_toolkit && machine.installed.has("cudnn.version")) {
    choice.cudnn = *machine.installed.get("cudnn.version");
    choice.keeps_cudnn = blockers(machine, choice).empty();
    if (choice.keeps_cudnn) return;
  }
  for (const Row& row : std::views::reverse(tables().cudnn_releases)) {
    choice.cudnn = row.text("version");
    if (admits(row, "cuda", choice.toolkit->text("version")) && blockers(machine, choice).empty()) return;
  }
  choice.cudnn.clear();
  choice.env["USE_CUDNN"] = "0";
  choice.gives_up.emplace_back("build without cuDNN, because no cuDNN release fits (convolutions will be slower)");
  blockers(machine, choice);
}

}  // namespace

bool is_compiled(const Recipe& companion, const Choice& choice) {
  return choice.kind == PlanKind::source || companion.plan->wheel.empty();
}

bool compiles(const TargetMachine& machine, const Choice& choice) {
  return choice.kind == PlanKind::source || std::ranges::any_of(machine.companions, [&](const Recipe* companion) {
           return is_compiled(*companion, choice);
         });
}

bool takes_toolkit_from_conda(const TargetMachine& machine, const Choice& choice) {
  static const Rows k_kinds = embedded_rows(k_conda_table);
  return compiles(machine, choice) && choice.toolkit != nullptr && !choice.keeps_toolkit && machine.is_on("linux") &&
         std::is_gteq(compare_versions(choice.cuda, row_with(k_kinds, "kind", "cuda")->text("first")));
}

Facts facts_of_choice(const TargetMachine& machine, const Choice& choice) {
  Facts facts = machine.fixed;
  if (choice.release != nullptr) {
    const bool is_known = release_row(tables().torch, choice.torch) != nullptr;
    facts.set("torch.version", is_known ? choice.torch : choice.release->text("version"), k_planned);
  }
  facts.set("python.version", choice.python, k_planned);
  if (choice.toolkit != nullptr) facts.set("driver.version", choice.driver, k_planned);
  facts.set("glibc.version", choice.sysroot, k_planned);
  facts.set("cudnn.version", choice.cudnn, k_planned);
  facts.set("rocm.version", choice.rocm, k_planned);
  for (const auto& [name, value] : choice.env) facts.set("env." + name, value, k_planned);
  if (choice.cuda.empty()) {
    facts.set("env.USE_CUDA", "0", k_planned);
  } else if (choice.toolkit != nullptr && compiles(machine, choice)) {
    facts.set("cuda.version", choice.toolkit->text("version"), k_planned);
    facts.set("build.archs", arch_list(choice.archs), k_planned);
  }
  if (!choice.gcc.empty()) {
    for (const std::string role : {"cxx", "nvcc.host"}) {
      facts.set(role + ".id", "gcc", k_planned);
      facts.set(role + ".version", choice.gcc, k_planned);
    }
  }
  if (choice.kind == PlanKind::wheel) return with_torch_installed(std::move(facts), machine, choice);
  facts.set("project.kind", "pytorch", k_planned);
  return facts;
}

bool passes_check(const TargetMachine& machine, Choice& choice, Rejections& rejections) {
  Findings errors = blockers(machine, choice);
  if (errors.empty()) return true;
  std::erase_if(errors, [&](const Finding& error) { return work_around(machine, error, choice); });
  if (errors.empty()) errors = blockers(machine, choice);
  if (errors.empty()) return true;
  // The objection that rests on the fewest facts rules out the most, and one about the GPU is the plainest.
  rejections.add(std::ranges::min(errors, {}, [](const Finding& error) {
    return std::pair(error.evidence.size(), error.evidence.empty() || !error.evidence.front().text.starts_with("gpu."));
  }));
  return false;
}

std::optional<Choice> complete(const TargetMachine& machine, Choice choice, Rejections& rejections) {
  if (machine.jetpack != nullptr && choice.kind == PlanKind::source) {
    for (const auto& part : machine.jetpack->list("off")) {
      choice.env[part] = "0";
      choice.gives_up.push_back("build with " + part + "=0, as jetson-containers does on this JetPack");
    }
  }
  if (!passes_check(machine, choice, rejections)) return std::nullopt;
  if (compiles(machine, choice) && machine.is_on("linux") && !choose_gcc(machine, choice, rejections))
    return std::nullopt;
  if (choice.kind == PlanKind::source && choice.toolkit != nullptr && machine.jetpack == nullptr)
    choose_cudnn(machine, choice);
  return choice;
}

}  // namespace torchmake
