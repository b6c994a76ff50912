// Describes a choice as the facts of a machine that has it, and asks `check`.
#include <algorithm>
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
Facts with_torch_installed(Facts facts, const Site& site, const Choice& choice) {
  facts.set("project.kind", "extension", k_planned);
  if (choice.cuda.empty()) facts.set("torch.cuda", "none", k_planned);
  if (choice.toolkit != nullptr) facts.set("torch.cuda", choice.toolkit->text("version"), k_planned);
  facts.set("torch.hip", choice.rocm.empty() ? "none" : choice.rocm, k_planned);
  if (!site.archs.empty()) {
    facts.set("torch.archs", choice.wheel != nullptr ? choice.wheel->text("archs") : arch_list(choice.archs),
              k_planned);
  }
  return facts;
}

/// What rules the choice out. Other warnings are kept in it.
Findings objections(const Site& site, Choice& choice) {
  Findings errors;
  choice.warnings.clear();
  const auto ask = [&](const Facts& facts, const Strings& refused) {
    for (auto& finding : check_facts(site.problems, facts).findings) {
      if (finding.severity == Severity::error || std::ranges::count(refused, finding.id) != 0) {
        errors.push_back(std::move(finding));
      } else if (finding.severity == Severity::warning) {
        choice.warnings.push_back(std::move(finding));
      }
    }
  };
  const Facts facts = facts_of_choice(site, choice);
  ask(facts, {});
  for (const Row* companion : site.companions) {
    if (!errors.empty() || !is_compiled(*companion, choice)) continue;
    Facts extension = with_torch_installed(facts, site, choice);
    extension.set("project.name", companion->text("name"), k_planned);
    ask(extension, companion->list("refuse"));
  }
  return errors;
}

bool turns_parts_off(const Fix& fix) {
  return !fix.set.empty() && std::ranges::all_of(fix.set, [](const auto& variable) {
    return variable.first.starts_with("USE_") && variable.first != "USE_CUDA" && variable.second == "0";
  });
}

/// Changes the choice in the way that may answer an objection. False if there is no such way.
bool concede(const Site& site, const Finding& objection, Choice& choice) {
  const auto fix = std::ranges::find_if(objection.fixes, turns_parts_off);
  if (fix != objection.fixes.end() && choice.kind == PlanKind::source) {
    const auto before = choice.env.size();
    choice.env.insert(fix->set.begin(), fix->set.end());
    if (choice.env.size() != before) choice.gives_up.push_back(fix->text);
    return true;
  }
  const auto is_glibc = [](const Evidence& evidence) { return evidence.text.starts_with("glibc.version"); };
  if (site.jetpack != nullptr || std::ranges::none_of(objection.evidence, is_glibc)) return false;
  static const Row k_conda = read_row({k_conda_table, embedded_text(k_conda_table)});
  choice.sysroot = k_conda.text("planned_sysroot");
  return true;
}

/// A compiler much newer than the source rejects it in ways that no rule lists, so none is offered that PyTorch's own
/// toolkits for this release would not take.
int newest_gcc_to_offer(const Site& site, const Choice& choice) {
  const auto limit = [](const Row& row, const char* column) { return Version::parse(row.text(column))->part(0); };
  int newest = k_oldest_gcc;
  for (const auto& cuda : choice.release->list("cuda_wheels")) {
    const Row& row = *release_row(tables().cuda, cuda);
    if (std::ranges::count(row.list("unverified"), "arch_min") == 0) newest = std::max(newest, limit(row, "gcc_max"));
  }
  if (choice.toolkit == nullptr) return newest;
  const bool is_capped = takes_toolkit_from_conda(site, choice) && choice.toolkit->has("conda_gcc_max");
  return std::min(newest, limit(*choice.toolkit, is_capped ? "conda_gcc_max" : "gcc_max"));
}

bool choose_gcc(const Site& site, Choice& choice, Refusals& refusals) {
  const int newest = newest_gcc_to_offer(site, choice);
  // conda's nvcc and its sysroots come with conda's compiler.
  const bool may_keep =
      site.installed.is("cxx.id", "gcc") && choice.sysroot.empty() && !takes_toolkit_from_conda(site, choice);
  if (const auto installed = site.installed.version("cxx.version");
      may_keep && installed && installed->part(0) <= newest) {
    choice.gcc = installed->text();
    choice.keeps_gcc = objections(site, choice).empty();
    if (choice.keeps_gcc) return true;
  }
  Findings errors;
  for (int major = newest; major >= k_oldest_gcc; --major) {
    choice.gcc = std::to_string(major);
    auto found = objections(site, choice);
    if (found.empty()) return true;
    if (errors.empty()) errors = std::move(found);
  }
  for (const auto& error : errors) refusals.add(error);
  return false;
}

void choose_cudnn(const Site& site, Choice& choice) {
  if (choice.keeps_toolkit && site.installed.has("cudnn.version")) {
    choice.cudnn = *site.installed.get("cudnn.version");
    choice.keeps_cudnn = objections(site, choice).empty();
    if (choice.keeps_cudnn) return;
  }
  for (const Row& row : std::views::reverse(tables().cudnn_releases)) {
    choice.cudnn = row.text("version");
    if (admits(row, "cuda", choice.toolkit->text("version")) && objections(site, choice).empty()) return;
  }
  choice.cudnn.clear();
  choice.env["USE_CUDNN"] = "0";
  choice.gives_up.emplace_back("build without cuDNN, of which no release fits (convolutions will be slower)");
  objections(site, choice);
}

}  // namespace

bool is_compiled(const Row& companion, const Choice& choice) {
  return choice.kind == PlanKind::source || !companion.has("wheel");
}

bool compiles(const Site& site, const Choice& choice) {
  return choice.kind == PlanKind::source ||
         std::ranges::any_of(site.companions, [&](const Row* companion) { return is_compiled(*companion, choice); });
}

bool takes_toolkit_from_conda(const Site& site, const Choice& choice) {
  static const Rows k_kinds = embedded_rows(k_conda_table);
  return compiles(site, choice) && choice.toolkit != nullptr && !choice.keeps_toolkit && site.is_on("linux") &&
         std::is_gteq(compare_versions(choice.cuda, row_with(k_kinds, "kind", "cuda")->text("first")));
}

Facts facts_of_choice(const Site& site, const Choice& choice) {
  Facts facts = site.fixed;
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
  } else if (choice.toolkit != nullptr && compiles(site, choice)) {
    facts.set("cuda.version", choice.toolkit->text("version"), k_planned);
    facts.set("build.archs", arch_list(choice.archs), k_planned);
  }
  if (!choice.gcc.empty()) {
    for (const std::string role : {"cxx", "nvcc.host"}) {
      facts.set(role + ".id", "gcc", k_planned);
      facts.set(role + ".version", choice.gcc, k_planned);
    }
  }
  if (choice.kind == PlanKind::wheel) return with_torch_installed(std::move(facts), site, choice);
  facts.set("project.kind", "pytorch", k_planned);
  return facts;
}

bool settle(const Site& site, Choice& choice, Refusals& refusals) {
  Findings errors = objections(site, choice);
  if (errors.empty()) return true;
  std::erase_if(errors, [&](const Finding& error) { return concede(site, error, choice); });
  if (errors.empty()) errors = objections(site, choice);
  if (errors.empty()) return true;
  // The objection that rests on the fewest facts rules out the most, and one about the GPU is the plainest.
  refusals.add(std::ranges::min(errors, {}, [](const Finding& error) {
    return std::pair(error.evidence.size(), error.evidence.empty() || !error.evidence.front().text.starts_with("gpu."));
  }));
  return false;
}

std::optional<Choice> complete(const Site& site, Choice choice, Refusals& refusals) {
  if (site.jetpack != nullptr && choice.kind == PlanKind::source) {
    for (const auto& part : site.jetpack->list("off")) {
      choice.env[part] = "0";
      choice.gives_up.push_back("build with " + part + "=0, as jetson-containers does on this JetPack");
    }
  }
  if (!settle(site, choice, refusals)) return std::nullopt;
  if (compiles(site, choice) && site.is_on("linux") && !choose_gcc(site, choice, refusals)) return std::nullopt;
  if (choice.kind == PlanKind::source && choice.toolkit != nullptr && site.jetpack == nullptr)
    choose_cudnn(site, choice);
  return choice;
}

}  // namespace torchmake
