// Turns a choice into a plan for the user: what the plan needs, and what it assumes.
#include <fmt/format.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/tables.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

Variables versions_of(const TargetMachine& machine, const Choice& choice) {
  Variables versions = {{"torch", choice.torch},   {"cuda", choice.cuda},      {"rocm", choice.rocm},
                        {"cudnn", choice.cudnn},   {"gcc", choice.gcc},        {"python", choice.python},
                        {"driver", choice.driver}, {"sysroot", choice.sysroot}};
  if (machine.jetpack != nullptr) versions["jetpack"] = machine.jetpack->text("name");
  std::erase_if(versions, [](const auto& entry) { return entry.second.empty(); });
  return versions;
}

void need_driver(const TargetMachine& machine, const Choice& choice, const Facts& derived, Strings& needs) {
  const auto installed = machine.installed.get("driver.version");
  if (choice.driver.empty() || (installed && choice.keeps_driver)) return;
  auto range = choice.driver + " or later";
  if (const auto last = derived.get("gpu.driver_max")) range += fmt::format(", up to branch {}", *last);
  if (!installed) return needs.push_back("driver " + range);
  const bool is_too_old = std::is_lt(compare_versions(*installed, choice.driver));
  needs.push_back(is_too_old ? fmt::format("a driver upgrade: {} is too old for CUDA {}; install {}", *installed,
                                           choice.cuda, range)
                             : fmt::format("an older driver: {} has dropped this GPU; install {}", *installed, range));
}

void need_tools(const TargetMachine& machine, const Choice& choice, Strings& needs) {
  if (!choice.rocm.empty()) {
    needs.push_back(compiles(machine, choice) ? "ROCm " + choice.rocm + ", from AMD's installer"
                                              : "the amdgpu kernel driver");
  }
  if (!compiles(machine, choice)) {
    if (!machine.installed.has("python.version")) {
      const auto& first = choice.release->text("python_min");
      needs.push_back(
          fmt::format("Python {} to {}", first == "2.7" ? "3.5" : first, choice.release->text("python_max")));
    }
    return;
  }
  const bool from_conda = takes_toolkit_from_conda(machine, choice);
  if (choice.toolkit != nullptr && !choice.keeps_toolkit && !from_conda) {
    needs.push_back(
        fmt::format("CUDA {}, from NVIDIA's CUDA Toolkit Archive (the toolkit only, not its driver)", choice.cuda));
  }
  if (!choice.cudnn.empty() && !choice.keeps_cudnn && !from_conda) {
    needs.push_back(fmt::format("cuDNN {} for CUDA {}, from NVIDIA's cuDNN Archive, in the toolkit's folder",
                                choice.cudnn, choice.cuda));
  }
  if (machine.is_on("windows")) {
    needs.push_back(choice.toolkit == nullptr
                        ? "Visual Studio's x64 Native Tools prompt"
                        : fmt::format("Visual Studio's x64 Native Tools prompt, with cl.exe {} or older",
                                      choice.toolkit->text("msvc_max")));
  }
  if (machine.is_on("macos")) {
    needs.emplace_back(choice.toolkit == nullptr
                           ? "Xcode's command line tools"
                           : "macOS 10.13 with NVIDIA's driver, and an Xcode that this toolkit's nvcc accepts");
  }
}

void note_unverified(const Row* row, const std::string& subject, const Strings& relevant, Strings& notes) {
  if (row == nullptr) return;
  Strings columns = row->list("unverified");
  std::erase_if(columns, [&](const std::string& column) { return !contains(relevant, column); });
  if (!columns.empty())
    notes.push_back(fmt::format("relies on an unverified table row: {} ({})", subject, join(columns, ", ")));
}

bool official_code_serves(const TargetMachine& machine, const Choice& choice) {
  const Row* wheel = cuda_wheel_row(choice.torch, choice.cuda, machine.fixed.text("cpu.arch"));
  return wheel != nullptr && wheel_serves(*wheel, machine.archs);
}

void note_rows(const TargetMachine& machine, const Choice& choice, Strings& notes) {
  if (choice.kind == PlanKind::source) {
    Strings columns = {"gcc_min"};
    if (choice.toolkit != nullptr && !choice.is_official) append(columns, {"cuda_min", "cuda_max"});
    if (choice.toolkit != nullptr) columns.emplace_back("cudnn_min");
    const bool is_served = choice.is_official && choice.toolkit != nullptr && official_code_serves(machine, choice);
    if (!machine.archs.empty() && !is_served) columns.emplace_back("arch_min");
    note_unverified(choice.release, "torch " + choice.release->text("version"), columns, notes);
  } else if (choice.toolkit != nullptr) {
    note_unverified(choice.release, "torch " + choice.release->text("version"), {"cuda_wheels"}, notes);
    note_unverified(choice.wheel, "this wheel", {"archs"}, notes);
  }
  if (compiles(machine, choice)) {
    note_unverified(choice.toolkit, "CUDA " + choice.cuda,
                    {"arch_min", "arch_max", machine.is_on("windows") ? "msvc_max" : "gcc_max"}, notes);
  }
  for (const auto& arch : machine.archs)
    note_unverified(gpu_row(arch), "capability " + arch.text(), {"capability"}, notes);
  for (const auto& target : choice.kind == PlanKind::wheel ? machine.targets : Strings{}) {
    const Row* row = row_with(tables().rocm, "target", target);
    if (row != nullptr && row->text("wheels_from") == choice.release->text("version"))
      note_unverified(row, target, {"wheels_from"}, notes);
  }
}

void note_past_tables(const Choice& choice, const Facts& derived, Strings& notes) {
  const auto note = [&](const char* name, const std::string& version, const Row* row) {
    if (row == nullptr || !std::is_gt(compare_versions(version, row->text("version")))) return;
    notes.push_back(fmt::format("{0} {1} is newer than the tables, so the limits of {0} {2} are assumed", name, version,
                                row->text("version")));
  };
  note("torch", choice.torch, choice.release);
  if (release_row(tables().torch, choice.torch) == nullptr)
    notes.emplace_back("the wheels of this torch release are not known, so check for a wheel before you build");
  note("CUDA", choice.cuda, choice.toolkit);
  if (derived.has("gpu.past_tables"))
    notes.emplace_back("this GPU is newer than the tables: ask `nvcc --list-gpu-code` whether the toolkit knows it");
}

void note_untested(const TargetMachine& machine, const Choice& choice, Strings& notes) {
  if (machine.jetpack != nullptr && choice.kind == PlanKind::source) {
    if (std::is_gt(compare_versions(choice.torch, machine.jetpack->text("torch_known")))) {
      notes.push_back(fmt::format("unverified: the newest torch known to build on this JetPack is {}",
                                  machine.jetpack->text("torch_known")));
    }
    if (machine.jetpack->has("wheels"))
      notes.push_back("prebuilt wheels, which need no build: " + machine.jetpack->text("wheels"));
  } else if (!choice.is_official) {
    notes.push_back(fmt::format("unverified: PyTorch publishes no build of this release for CUDA {}", choice.cuda));
  }
  if (choice.kind == PlanKind::wheel && choice.toolkit != nullptr && machine.is_on("windows")) {
    notes.emplace_back("unverified: the Windows wheel is assumed to have the same architectures as the Linux one");
  }
  if (choice.toolkit != nullptr && machine.is_on("macos")) {
    notes.emplace_back("unverified: PyTorch has no CUDA build for macOS, and this cuDNN may not exist for it");
  }
  if (choice.env.contains("HSA_OVERRIDE_GFX_VERSION")) {
    notes.emplace_back(
        "no wheel has code for this GPU: the override is unofficial, and must stay set whenever torch runs");
  } else if (!choice.rocm.empty() && choice.kind == PlanKind::source) {
    notes.emplace_back(
        "building torch for a target does not add it to rocBLAS or MIOpen: check that this ROCm supports the target");
  }
  if (!choice.sysroot.empty()) {
    notes.push_back(fmt::format(
        "CUDA {} cannot compile against the headers of glibc {}, so the plan uses conda's headers for glibc {}",
        choice.cuda, machine.fixed.text("glibc.version"), choice.sysroot));
  }
  for (const Recipe* companion : machine.companions) {
    if (!companion->plan->wheel.empty()) continue;
    notes.push_back(fmt::format("unverified: which releases of {} accept this torch is not known", companion->name));
  }
}

}  // namespace

Plan describe(const TargetMachine& machine, const Choice& choice) {
  Plan plan{.kind = choice.kind,
            .versions = versions_of(machine, choice),
            .gives_up = choice.gives_up,
            .env = choice.env,
            .facts = facts_of_choice(machine, choice)};
  plan.facts.erase("gpu.capability_max");
  const Facts derived = derive_facts(plan.facts);
  if (machine.jetpack != nullptr && jetpack_row(machine.request.machine) == nullptr) {
    plan.needs.push_back(fmt::format("JetPack {}, with its CUDA {}", machine.jetpack->text("name"), choice.cuda));
  }
  need_driver(machine, choice, derived, plan.needs);
  need_tools(machine, choice, plan.needs);
  if (choice.kind == PlanKind::wheel && machine.is_on("linux") && !machine.fixed.has("glibc.version")) {
    plan.needs.push_back(fmt::format("glibc {} or later", choice.wheel->text("glibc")));
  }
  for (const auto& warning : choice.warnings) add_once(plan.notes, warning.summary);
  if (const auto name = machine.request.machine.get("gpu.hidden_by"))
    plan.notes.push_back(fmt::format("this plan is for the CPU, because {} hides this machine's GPUs", *name));
  note_past_tables(choice, derived, plan.notes);
  note_rows(machine, choice, plan.notes);
  note_untested(machine, choice, plan.notes);
  add_steps(machine, choice, plan);
  return plan;
}

}  // namespace torchmake
