#include <fmt/format.h>

#include <ranges>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/tables.hpp"
#include "core/model/error.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

void copy_facts(const Facts& from, std::initializer_list<const char*> keys, Facts& to) {
  for (const char* key : keys) {
    if (const Fact* fact = from.find(key)) to.set(key, fact->value, fact->from);
  }
}

const Recipe* companion_named(const std::string& typed, const Recipes& recipes) {
  const auto name = canonical_name(join(split(typed, " "), "-"));
  Strings known;
  for (const auto& recipe : recipes) {
    if (!recipe.plan) continue;
    if (recipe.is_called(name) || contains(recipe.plan->aliases, name)) return &recipe;
    add_once(known, recipe.name);
  }
  throw InputError(
      fmt::format("--with {}: torchmake cannot plan for this project. Choose from: {}", typed, join(known, ", ")));
}

void add_gpus(TargetMachine& machine) {
  int index = 0;
  for (const auto& [name, model] : machine.request.gpus) {
    if (model.capability.empty()) continue;
    machine.fixed.set(fmt::format("gpu.{}.name", index), name, "the request");
    machine.fixed.set(fmt::format("gpu.{}.capability", index++), model.capability, "the request");
    if (const Row* row = gpu_row(*Arch::parse(model.capability)))
      machine.fixed.fill("cpu.arch", row->text("cpu"), name);
  }
  machine.archs = gpu_archs(machine.fixed);
  for (const auto& gpu : machine.request.gpus) {
    if (machine.archs.empty()) add_once(machine.targets, gpu.model.target);
  }
  // `check` passes if any GPU is supported. A plan must support them all, so the oldest GPU also counts as the newest.
  if (!machine.archs.empty()) machine.fixed.set("gpu.capability_max", machine.archs.front().text(), "the oldest GPU");
}

TargetMachine on_jetpack(TargetMachine machine, const Row& jetpack) {
  const auto from = "JetPack " + jetpack.text("version");
  machine.jetpack = &jetpack;
  machine.fixed.set("jetpack.version", jetpack.text("version"), from);
  machine.fixed.fill("glibc.version", jetpack.text("glibc"), from);
  machine.installed.erase("driver.version");
  machine.installed.set("cuda.version", jetpack.text("cuda"), from);
  machine.installed.fill("cuda.home", "/usr/local/cuda", from);
  machine.installed.fill("python.version", jetpack.text("python"), from);
  machine.installed.fill("cxx.id", "gcc", from);
  machine.installed.fill("cxx.version", jetpack.text("gcc"), from);
  return machine;
}

std::vector<TargetMachine> jetson_machines(const TargetMachine& machine, const std::string& board,
                                           Rejections& rejections) {
  const Row* known = jetpack_row(machine.request.machine);
  const auto named = machine.request.machine.version("jetpack.version");
  std::vector<TargetMachine> machines;
  for (const Row& row : std::views::reverse(tables().jetpack)) {
    const bool may_be_installed =
        known != nullptr ? known == &row : !named || named == Version::parse(row.text("version"));
    if (may_be_installed && contains(row.list("boards"), board)) machines.push_back(on_jetpack(machine, row));
  }
  if (machines.empty()) {
    rejections.add(fmt::format("the table has no JetPack{} for a Jetson of capability {}",
                               named ? " " + named->text() : "", board));
  }
  return machines;
}

}  // namespace

void Rejections::add(const std::string& reason) { add_once(reasons, reason); }

void Rejections::add(const Finding& finding) {
  if (contains(findings, finding.id, &Finding::id)) return;
  findings.push_back(finding);
  findings.back().fixes.clear();  // The fixes would be for a machine that does not exist.
  add(finding.summary);
}

std::vector<NamedGpu> gpus_among(const Facts& facts) {
  std::vector<NamedGpu> gpus;
  std::string unknown;
  const Facts derived = derive_facts(facts);
  for (int i = 0;; ++i) {
    const auto fact = [&](const char* part) { return derived.text(fmt::format("gpu.{}.{}", i, part)); };
    const auto code = fact("capability").empty() ? fact("target") : fact("capability");
    const auto name = fact("name").empty() ? fact("pci") : fact("name");
    if (code.empty() && name.empty()) break;
    if (code.empty()) {
      unknown = name;
    } else {
      gpus.push_back({name.empty() ? code : name, resolve_gpu(code)});
    }
  }
  // An unknown card beside a known one is most often the display adapter, unless it is NVIDIA's.
  if (!unknown.empty() && (gpus.empty() || !identify_gpu(unknown).empty())) resolve_gpu(unknown);
  return gpus;
}

std::vector<TargetMachine> machines_for(const Problems& problems, const PlanRequest& request, Rejections& rejections) {
  TargetMachine machine{problems, request};
  copy_facts(request.machine, {"os.name", "os.wsl", "os.shell", "os.packages", "cpu.arch", "glibc.version"},
             machine.fixed);
  copy_facts(request.machine,
             {"driver.version", "cuda.version", "cuda.home", "cudnn.version", "rocm.version", "cxx.id", "cxx.version",
              "python.version"},
             machine.installed);
  add_gpus(machine);
  machine.fixed.fill("os.name", "linux", "assumed");
  machine.fixed.fill("cpu.arch", "x86_64", "assumed");
  for (const auto& name : request.with) add_once(machine.companions, companion_named(name, *request.recipes));
  for (const auto& arch : machine.archs) {
    const Row* row = gpu_row(arch);
    if (row == nullptr || !row->has("tegra")) continue;
    if (machine.archs.size() == 1 && machine.is_on("linux")) return jetson_machines(machine, arch.text(), rejections);
    rejections.add(fmt::format("a Jetson (capability {}) runs Linux, and has no other GPU", arch.text()));
    return {};
  }
  return {machine};
}

}  // namespace torchmake
