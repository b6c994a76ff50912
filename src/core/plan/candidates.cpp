// Lists the combinations to try. This file decides only what `check` has no rule for, such as which wheels exist.
#include <fmt/format.h>

#include <ranges>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/tables.hpp"
#include "core/model/error.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

struct TableRelease {
  const Row* row;
  std::string version;
};

/// The rows that match the requested version, newest first. A version newer than the table gets the last row.
std::vector<TableRelease> matching_rows(const Rows& rows, const std::string& wanted, std::string_view what) {
  std::vector<TableRelease> found;
  const auto version = Version::parse(wanted);
  for (const Row& row : std::views::reverse(rows)) {
    if (!version || version == Version::parse(row.text("version"))) {
      const bool names_patch = version && version->parts.size() > 2 && row.has("latest");
      found.push_back({&row, names_patch ? version->text(3) : row.text(row.has("latest") ? "latest" : "version")});
    }
  }
  if (!found.empty()) return found;
  const auto& last = rows.back().text("version");
  if (!std::is_gt(compare_versions(wanted, last))) {
    throw InputError(fmt::format("{} {} is not a release that torchmake knows: its table runs from {} to {}", what,
                                 wanted, rows.front().text("version"), last));
  }
  auto text = fmt::format("{}.{}", version->part(0), version->part(1));
  if (rows.back().has("latest")) text += fmt::format(".{}", version->part(2));
  return {{&rows.back(), text}};
}

void choose_python(const TargetMachine& machine, Choice& choice) {
  const auto installed = machine.installed.version("python.version");
  choice.keeps_python = installed && admits(*choice.release, "python", installed->text(2));
  // A release's newest Python is often a preview, for which other packages have no wheels yet.
  const auto newest = *Version::parse(choice.release->text("python_max"));
  choice.python = choice.keeps_python ? installed->text(2) : fmt::format("{}.{}", newest.part(0), newest.part(1) - 1);
}

/// Keeps the installed driver if it works, and otherwise chooses the oldest driver that works.
void choose_driver(const TargetMachine& machine, const Facts& gpus, Choice& choice) {
  if (choice.toolkit == nullptr || machine.jetpack != nullptr || machine.is_on("macos")) return;
  const bool is_windows = machine.is_on("windows") || machine.fixed.is("os.wsl", "true");
  choice.driver = choice.toolkit->text(is_windows ? "driver_min_windows" : "driver_min");
  const auto first = gpus.text("gpu.driver_min");
  if (std::is_gt(compare_versions(first, choice.driver))) choice.driver = first;
  if (const auto installed = machine.installed.get("driver.version")) {
    choice.keeps_driver = !std::is_lt(compare_versions(*installed, choice.driver)) &&
                          !std::is_gt(compare_versions(*installed, gpus.text("gpu.driver_max")));
    if (choice.keeps_driver) choice.driver = *installed;
  }
}

/// Each GPU's own architecture. If the toolkit is too old for a GPU, the newest architecture that runs on that GPU.
Archs archs_for_toolkit(const Archs& gpus, const std::string& cuda) {
  Strings chosen;
  for (const auto& gpu : gpus) {
    chosen.push_back(gpu.text());
    const Row* own = gpu_row(gpu);
    if (own == nullptr || !std::is_lt(compare_versions(cuda, own->text("cuda_min")))) continue;
    for (const auto& row : tables().gpus) {
      const bool runs = cubin_runs_on(*Arch::parse(row.text("capability")), gpu, cuda);
      if (runs && admits(row, "cuda", cuda)) chosen.back() = row.text("capability");
    }
  }
  return parse_archs(join(chosen, ";")).value();
}

std::vector<Choice> toolkit_choices(const TargetMachine& machine, Rejections& rejections) {
  const Facts gpus = derive_facts(machine.fixed);
  std::vector<Choice> choices;
  for (const auto& [row, version] : matching_rows(tables().cuda, machine.request.cuda, "CUDA")) {
    Choice choice{.toolkit = row, .cuda = version, .archs = archs_for_toolkit(machine.archs, version)};
    choice.keeps_toolkit = std::is_eq(compare_versions(machine.installed.text("cuda.version"), version));
    choose_driver(machine, gpus, choice);
    if (machine.jetpack != nullptr && !choice.keeps_toolkit) {
      if (!machine.request.cuda.empty())
        rejections.add(
            fmt::format("JetPack {} comes with CUDA {}", machine.jetpack->text("name"), machine.jetpack->text("cuda")));
    } else if (machine.is_on("macos") && !row->has("macos")) {
      rejections.add("the last CUDA for macOS is 10.2");
    } else if (!admits(*row, "glibc", machine.fixed.text("glibc.version"))) {
      rejections.add(fmt::format("CUDA {} needs glibc {}", Version::parse(version)->text(1), row->text("glibc_min")));
    } else {
      choices.push_back(std::move(choice));
    }
  }
  return choices;
}

const Row* cpu_wheel_row(const TargetMachine& machine, const std::string& torch) {
  for (const auto& row : tables().cpu_wheels) {
    if (machine.is_on(row.text("os")) && machine.fixed.is("cpu.arch", row.text("cpu")) && admits(row, "torch", torch))
      return &row;
  }
  return nullptr;
}

/// Whether the wheel has code for each AMD card, or for another target that is known to work with an override.
bool rocm_wheel_serves(const TargetMachine& machine, Choice& choice) {
  const auto has_code = [&](const std::string& target) {
    const Row* row = row_with(tables().rocm, "target", target);
    return row != nullptr && std::is_gteq(compare_versions(choice.torch, row->text("wheels_from")));
  };
  if (std::ranges::all_of(machine.targets, has_code)) return true;
  const Row* row = machine.targets.size() == 1 ? row_with(tables().rocm, "target", machine.targets.front()) : nullptr;
  if (row == nullptr || !has_code(row->text("override_target"))) return false;
  choice.env["HSA_OVERRIDE_GFX_VERSION"] = row->text("override");
  return true;
}

bool find_wheel(const TargetMachine& machine, Choice& choice) {
  if (release_row(tables().torch, choice.torch) == nullptr) return false;
  const auto cpu = machine.fixed.text("cpu.arch");
  if (choice.toolkit != nullptr) {
    if (!choice.is_official || machine.is_on("macos") || (machine.is_on("windows") && cpu != "x86_64")) return false;
    choice.wheel = cuda_wheel_row(choice.torch, choice.cuda, cpu);
    if (choice.wheel == nullptr || !wheel_serves(*choice.wheel, machine.archs)) return false;
  } else if (!choice.rocm.empty()) {
    if (cpu != "x86_64" || !rocm_wheel_serves(machine, choice)) return false;
    choice.wheel = row_in_force(tables().rocm_wheels, choice.rocm);
  } else {
    choice.wheel = cpu_wheel_row(machine, choice.torch);
  }
  return choice.wheel != nullptr &&
         !std::is_lt(compare_versions(machine.fixed.text("glibc.version"), choice.wheel->text("glibc")));
}

/// Lower is better. Within a rank, newer is better.
auto toolkit_rank(const Choice& choice) {
  const bool is_unverified = contains(choice.toolkit->list("unverified"), "arch_min");
  return std::tuple(!choice.keeps_driver, !choice.keeps_toolkit || choice.kind != PlanKind::source, !choice.is_official,
                    is_unverified, tables().cuda.data() - choice.toolkit);
}

std::vector<Choice> choices_for_release(const TargetMachine& machine, PlanKind kind, const TableRelease& release,
                                        std::vector<Choice> choices) {
  if (!machine.targets.empty()) {
    const Strings& versions = release.row->list("rocm_wheels");
    choices.clear();
    if (!versions.empty()) choices.push_back({.rocm = versions.back()});
  }
  for (auto& choice : choices) {
    choice.kind = kind;
    choice.release = release.row;
    choice.torch = release.version;
    choice.is_official = choice.toolkit == nullptr || contains(release.row->list("cuda_wheels"), choice.cuda);
    choose_python(machine, choice);
  }
  if (choices.size() > 1) std::ranges::sort(choices, {}, toolkit_rank);
  return choices;
}

}  // namespace

std::vector<Choice> candidates(const TargetMachine& machine, PlanKind kind, Rejections& rejections) {
  const auto releases = matching_rows(tables().torch, machine.request.torch, "torch");
  const bool uses_cuda =
      !machine.archs.empty() || !machine.request.cuda.empty() || (machine.request.any_gpu && machine.targets.empty());
  const auto toolkits = uses_cuda ? toolkit_choices(machine, rejections) : std::vector<Choice>(1);
  if (!machine.targets.empty() && (uses_cuda || !machine.is_on("linux"))) {
    rejections.add(uses_cuda ? "an AMD GPU needs ROCm, not CUDA" : "torchmake can plan for ROCm only on Linux");
    return {};
  }
  for (const Recipe* companion : machine.companions) {
    if (uses_cuda || !companion->plan->needs_gpu) continue;
    rejections.add(fmt::format("torchmake can plan for {} only with an NVIDIA GPU", companion->name));
    return {};
  }
  std::vector<Choice> all;
  for (const auto& release : releases) {
    for (auto& choice : choices_for_release(machine, kind, release, toolkits)) {
      if (kind == PlanKind::source || find_wheel(machine, choice)) all.push_back(std::move(choice));
    }
  }
  return all;
}

}  // namespace torchmake
