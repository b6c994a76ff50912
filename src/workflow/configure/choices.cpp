#include <fmt/format.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "workflow/configure/steps.hpp"

namespace torchmake {
namespace {

constexpr const char* k_arch_variable = "TORCH_CUDA_ARCH_LIST";

bool has_nvidia_gpu(const Facts& facts) {
  return facts.has("gpu.0.capability") || (facts.has("gpu.0.name") && !facts.has("gpu.0.target"));
}

/// Whether CUDA is wanted, and why. The option from the strongest origin decides, and among equals the first one here.
std::pair<bool, std::string> wants_cuda(const BuildConfig& config) {
  const Facts& facts = config.facts;
  if (facts.get("torch.hip").value_or("none") != "none" || config.variables.option_switch("USE_ROCM") == true)
    return {false, "this is a ROCm build, and PYTORCH_ROCM_ARCH decides its targets"};
  for (const Origin origin : {Origin::repair, Origin::flag, Origin::variable, Origin::settings, Origin::last_build}) {
    for (const std::string name : {"USE_CUDA", "FORCE_ONLY_CPU", "FORCE_CUDA", "FORCE_ONLY_CUDA", k_arch_variable}) {
      const auto option = config.variables.option(name);
      if (!option || option->origin != origin) continue;
      const bool is_on = name == k_arch_variable || parse_switch(option->value) == true;
      if (is_on || name == "USE_CUDA") return {is_on && name != "FORCE_ONLY_CPU", option->reason};
    }
  }
  if (!has_nvidia_gpu(facts)) return {false, "no NVIDIA GPU was found; use --arch to build for a GPU elsewhere"};
  if (!config.project.has_cuda_sources() && facts.is("torch.cuda", "none"))
    return {false, "the project has no CUDA source"};
  return {true, "there is an NVIDIA GPU"};
}

void choose_archs(BuildConfig& config) {
  const auto asked = config.variables.option(k_arch_variable);
  const std::string keyword = asked ? lower_case(trim(asked->value)) : "auto";
  if (keyword == "common" || keyword == "all") {
    const std::string word = keyword == "all" ? "All" : "Common";  // PyTorch's CMake knows only this spelling.
    config.variables.choose(k_arch_variable, word);
    return config.decisions.push_back({"arch", word, asked->reason});
  }
  const bool is_detected = keyword == "auto" || keyword == "native";
  config.archs = is_detected ? gpu_archs(derive_facts(config.facts)) : resolve_archs(asked->value);
  if (config.archs.empty()) {
    const char* reason =
        has_nvidia_gpu(config.facts) ? "the GPU's compute capability is not known" : "there is no GPU here";
    if (config.project.has_cuda_sources())
      config.obstacles.push_back(known_finding("architecture-needed", {{"reason", reason}}));
    return;
  }
  config.variables.choose(k_arch_variable, arch_list(config.archs));
  if (config.project.has_cmake_tree() && !config.project.is_pytorch() && !config.variables.option("CUDAARCHS")) {
    Strings codes;
    for (const auto& arch : config.archs) codes.push_back(arch.code().append(arch.ptx ? "" : "-real"));
    config.variables.choose("CUDAARCHS", join(codes, ";"));
  }
  config.decisions.push_back(
      {"arch", arch_list(config.archs), is_detected ? "the GPUs of this machine" : asked->reason});
}

/// How well a toolkit suits, by the tables: 0 not at all, 1 it can work, 2 it is the one that torch was built with.
int toolkit_fit(const std::string& version, const Archs& archs, const Facts& facts) {
  Facts candidate;
  candidate.set("cuda.version", version, "");
  candidate.set("torch.version", facts.text("torch.version"), "");
  candidate = derive_facts(candidate);
  const auto toolkit = Version::parse(version);
  const auto beyond = [&](const std::optional<Version>& value, const char* low, const char* high) {
    return value && ((candidate.has(low) && value < candidate.version(low)) ||
                     (candidate.has(high) && value > candidate.version(high)));
  };
  for (const auto& arch : archs) {
    if (beyond(Version::parse(arch.text()), "cuda.arch_min", "cuda.arch_max")) return 0;
  }
  const auto wanted = facts.version("torch.cuda");
  if (!wanted) return toolkit && !beyond(toolkit, "torch.cuda_min", "torch.cuda_max") ? 1 : 0;
  if (!toolkit || toolkit->part(0) != wanted->part(0)) return 0;
  return toolkit->part(1) == wanted->part(1) ? 2 : 1;
}

/// The option that names the first toolkit that was found, if an option does.
std::optional<Option> toolkit_option(const BuildConfig& config) {
  const Fact* first = config.facts.find("cuda.home");
  return first != nullptr ? config.variables.option(first->from) : std::nullopt;
}

Finding toolkit_needed(const Facts& facts) {
  Variables details;
  if (const Fact* misnamed = facts.find("cuda.misnamed")) {
    const bool names_nvcc = misnamed->value.ends_with("CXX") || misnamed->value.ends_with("COMPILER");
    details["reason"] = fmt::format("{} names no CUDA toolkit: {}", misnamed->value, misnamed->from);
    details["replacement"] = facts.text(names_nvcc ? "cuda.nvcc" : "cuda.home");
  }
  if (const auto wanted = facts.version("torch.cuda"))
    details.insert({{"toolkit", fmt::format("the CUDA {} toolkit", wanted->text(2))}, {"major", wanted->text(1)}});
  return known_finding("no-cuda-toolkit", details, facts);
}

void choose_toolkit(BuildConfig& config) {
  const Facts& facts = config.facts;
  const auto named = toolkit_option(config);
  const auto fact = [&](int index, const char* key) { return facts.text(fmt::format("toolkit.{}.{}", index, key)); };
  const auto fit = [&](int index) { return toolkit_fit(fact(index, "version"), config.archs, facts); };
  int best = 0;
  for (int index = 1; !named && !fact(index, "home").empty(); ++index) {
    if (fit(index) > fit(best)) best = index;
  }
  config.toolkit = fact(best, "home");
  // PyTorch looks for a toolkit twice, in different places, and fails late if it finds two.
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) config.variables.choose(name, config.toolkit);
  // CMake takes flags after the compiler's name.
  const std::string given = config.variables.option_value("CUDACXX").value_or("");
  if (config.project.has_cmake_tree())
    config.variables.choose("CUDACXX", fact(best, "nvcc") + given.substr(std::min(given.find(" -"), given.size())));
  if (config.variables.option("CMAKE_CUDA_COMPILER"))
    config.variables.choose("CMAKE_CUDA_COMPILER", fact(best, "nvcc"));

  const auto title = [&](int index) {
    return "CUDA " + (fact(index, "version").empty() ? "of unknown version" : fact(index, "version"));
  };
  const std::string reason = named       ? named->reason
                             : best == 0 ? "the first that was found, through " + facts.find("cuda.home")->from
                                         : "it suits this torch and these GPUs better than " + title(0);
  config.decisions.push_back({"toolkit", fmt::format("{} in {}", title(best), config.toolkit.string()), reason});
}

Decision job_count(const BuildConfig& config) {
  for (const std::string name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) {
    const auto asked = config.variables.option(name);
    if (!asked) continue;
    const auto jobs = parse_integer(asked->value).value_or(0);
    if (jobs < 1) throw InputError(fmt::format("{} must be a whole number above 0, not '{}'", name, asked->value));
    return {"jobs", std::to_string(jobs), asked->reason};
  }
  // This count holds back the compiles that do not pass the gate, so it allows for one of the larger ones in each job.
  const long long mib_each = config.compiles_cuda() ? 3072 : 2048;
  const auto cores = parse_integer(config.facts.text("cpu.cores")).value_or(1);
  const auto mib = parse_integer(config.facts.text("memory.available"));
  if (!mib || *mib / mib_each >= cores) return {"jobs", std::to_string(cores), "one for each usable core"};
  return {"jobs", std::to_string(std::max(*mib / mib_each, 1LL)),
          fmt::format("{} MiB of memory is free, and a job may need {} MiB", *mib, mib_each)};
}

}  // namespace

void choose_cuda(BuildConfig& config) {
  const auto [wanted, reason] = wants_cuda(config);
  const bool has_sources = config.project.has_cuda_sources();
  config.cuda = wanted;
  config.decisions.push_back({"cuda", wanted ? "on" : "off, building for CPU", reason});
  if (has_sources) config.variables.choose("USE_CUDA", wanted ? "1" : "0");
  if (has_sources && !config.project.is_pytorch()) {
    // Unless they are forced, extensions decide by whether they see a GPU.
    config.variables.choose("FORCE_CUDA", wanted ? "1" : "0");
    if (!wanted && has_nvidia_gpu(config.facts)) config.variables.choose("CUDA_VISIBLE_DEVICES", "");
    if (wanted && config.variables.option("FORCE_ONLY_CPU")) config.variables.choose("FORCE_ONLY_CPU", "0");
  }
  if (!wanted) return;
  const bool has_toolkit =
      config.facts.has("cuda.home") && (!config.facts.has("cuda.misnamed") || toolkit_option(config));
  if (has_sources && config.facts.is("torch.cuda", "none"))
    config.obstacles.push_back(known_finding("cpu-only-torch", {{"reason", reason}}));
  if (has_sources && !has_toolkit) config.obstacles.push_back(toolkit_needed(config.facts));
  choose_archs(config);
  if (has_toolkit) choose_toolkit(config);
}

void choose_jobs(BuildConfig& config) {
  const Decision& jobs = config.decisions.emplace_back(job_count(config));
  config.variables.choose("MAX_JOBS", jobs.value);
  // PyTorch's setup.py would copy this one into CMake's cache.
  if (config.project.kind != BuildKind::pytorch_setup)
    config.variables.choose("CMAKE_BUILD_PARALLEL_LEVEL", jobs.value);
}

}  // namespace torchmake
