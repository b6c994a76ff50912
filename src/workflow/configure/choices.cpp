#include <fmt/format.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "core/knowledge/tables.hpp"
#include "core/model/error.hpp"
#include "workflow/configure/steps.hpp"

namespace torchmake {
namespace {

constexpr const char* k_arch_variable = "TORCH_CUDA_ARCH_LIST";

bool has_nvidia_gpu(const Facts& facts) {
  return facts.has("gpu.0.capability") || (facts.has("gpu.0.name") && !facts.has("gpu.0.target"));
}

enum class Platform { cpu, cuda, rocm };

struct PlatformChoice {
  Platform platform;
  std::string reason;
};

/// The option from the strongest origin decides, and among equals the first one here.
std::optional<PlatformChoice> asked_platform(const BuildConfig& config) {
  using enum Platform;
  if (config.facts.get("torch.hip").value_or("none") != "none")
    return {{rocm, "the installed torch is built for ROCm"}};
  if (config.variables.option_switch("USE_ROCM") == true) return {{rocm, config.variables.option("USE_ROCM")->reason}};
  for (const Origin origin : {Origin::repair, Origin::flag, Origin::variable, Origin::settings, Origin::last_build}) {
    for (const std::string name : {"USE_CUDA", "FORCE_ONLY_CPU", "FORCE_CUDA", "FORCE_ONLY_CUDA", k_arch_variable}) {
      const auto option = config.variables.option(name);
      if (!option || option->origin != origin) continue;
      const bool is_on = name == k_arch_variable || parse_switch(option->value) == true;
      if (is_on || name == "USE_CUDA") return {{is_on && name != "FORCE_ONLY_CPU" ? cuda : cpu, option->reason}};
    }
  }
  return std::nullopt;
}

/// Without CUDA, PyTorch's configuration turns ROCm on wherever it finds ROCm.
bool pytorch_will_find_rocm(const BuildConfig& config) {
  return config.project.is_pytorch() && config.facts.has("rocm.home") &&
         config.variables.option_switch("USE_ROCM") != false;
}

std::string why_no_gpu(const Facts& facts) {
  if (const Fact* silence = facts.find("gpu.unanswered")) return silence->from;
  if (const auto name = facts.get("gpu.hidden_by")) return fmt::format("{} hides this machine's GPUs", *name);
  return "no NVIDIA GPU was found";
}

/// Adds an obstacle where a CPU build is unlikely to be what the user wants.
PlatformChoice detected_platform(BuildConfig& config) {
  using enum Platform;
  const Facts& facts = config.facts;
  const bool has_sources = config.project.has_cuda_sources();
  if (has_nvidia_gpu(facts)) {
    if (!has_sources && facts.is("torch.cuda", "none")) return {cpu, "the project has no CUDA source"};
    return {cuda, "there is an NVIDIA GPU"};
  }
  const std::string reason = why_no_gpu(facts);
  const bool replaces_cuda = facts.text("build.replaces").starts_with("CUDA");
  if (facts.has("gpu.unanswered") && has_sources && !facts.is("torch.cuda", "none")) {
    config.obstacles.push_back(known_finding("gpu-could-not-be-asked", {{"reason", reason}}, facts));
  } else if (facts.has("build.replaces") && (replaces_cuda || !pytorch_will_find_rocm(config))) {
    config.obstacles.push_back(known_finding("cpu-build-would-replace-gpu-build", {{"reason", reason}}, facts));
  }
  return {cpu, reason + "; use --arch to build for a GPU elsewhere"};
}

PlatformChoice choose_platform(BuildConfig& config) {
  const auto asked = asked_platform(config);
  PlatformChoice choice = asked ? *asked : detected_platform(config);
  if (choice.platform != Platform::cpu || !pytorch_will_find_rocm(config)) return choice;
  return {Platform::rocm,
          fmt::format("PyTorch will find ROCm in {}; USE_ROCM=0 builds for CPU", config.facts.text("rocm.home"))};
}

bool is_detection_keyword(const std::string& keyword) { return keyword == "auto" || keyword == "native"; }

/// The architectures that the stock command would take this list to mean.
Archs listed_archs_for(const BuildConfig& config, const std::string& list) {
  const bool reads_with_cmake = config.project.is_pytorch() || config.facts.is("project.backend", "cmake");
  return reads_with_cmake ? resolve_archs(list, ArchParser::source)
                          : resolve_archs(list, ArchParser::extension, config.facts.text("torch.arch_names"));
}

void choose_archs(const BuildRequest& request, BuildConfig& config) {
  const auto asked = config.variables.option(k_arch_variable);
  const std::string keyword = asked ? lower_case(trim(asked->value)) : "auto";
  if (keyword == "common" || keyword == "all") {
    const std::string word = keyword == "all" ? "All" : "Common";  // PyTorch's CMake knows only this spelling.
    config.variables.choose(k_arch_variable, word);
    return config.decisions.push_back({"arch", word, asked->reason});
  }
  const bool is_detected = is_detection_keyword(keyword);
  config.archs = is_detected ? gpu_archs(derive_facts(config.facts)) : listed_archs_for(config, asked->value);
  if (config.archs.empty()) {
    const std::string reason =
        has_nvidia_gpu(config.facts) ? "the GPU's compute capability is not known" : why_no_gpu(config.facts);
    if (config.project.has_cuda_sources())
      config.obstacles.push_back(known_finding("architecture-needed", {{"reason", reason}}));
    return;
  }
  // torch adds PTX for the newest GPU that it detects, so that an extension's wheel runs on later GPUs too.
  if (is_detected && request.mode == Mode::wheel && !config.project.is_pytorch()) config.archs.back().ptx = true;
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

/// conda keeps a toolkit's headers only below targets/, where the FindCUDA.cmake of PyTorch does not look.
void name_toolkit_headers(BuildConfig& config) {
  if (config.variables.value("CUDA_INC_PATH") || is_file(config.toolkit / "include/cuda_runtime.h")) return;
  const char* platforms = config.facts.is("cpu.arch", "aarch64") ? "{sbsa,aarch64}" : "{x86_64,ppc64le}";
  const auto headers = glob(config.toolkit, fmt::format("targets/{}-linux/include/cuda_runtime.h", platforms));
  if (!headers.empty()) config.variables.choose("CUDA_INC_PATH", headers.front().parent_path().parent_path());
}

/// PyTorch pins another NCCL for some toolkits, but it learns the toolkit's version only from a variable.
void name_toolkit_for_nccl(BuildConfig& config, const std::string& toolkit) {
  const auto version = Version::parse(toolkit);
  if (!version || config.variables.value("DESIRED_CUDA")) return;
  const std::string pins =
      fmt::format(".ci/docker/ci_commit_pins/nccl-{{{},cu{}}}.txt", cuda_tag(toolkit), version->text(1));
  if (!glob(config.tree().source, pins).empty()) config.variables.choose("DESIRED_CUDA", version->text(2));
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
  name_toolkit_headers(config);
  if (config.project.is_pytorch()) name_toolkit_for_nccl(config, fact(best, "version"));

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

bool depends_on_local_gpu(const BuildConfig& config) {
  const auto asked = asked_platform(config);
  const std::string list = config.variables.option_value(k_arch_variable).value_or("auto");
  return !asked || (asked->platform == Platform::cuda && is_detection_keyword(lower_case(trim(list))));
}

void choose_cuda(const BuildRequest& request, BuildConfig& config) {
  const auto [platform, reason] = choose_platform(config);
  if (platform == Platform::rocm) {
    config.rocm = true;
    config.decisions.push_back({"cuda", "off, building for ROCm", reason});
    // An extension takes its CUDA switches to mean HIP, so they stay as the user set them.
    if (config.project.is_pytorch()) config.variables.choose("USE_CUDA", "0");
    return;
  }
  const bool wanted = platform == Platform::cuda;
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
  choose_archs(request, config);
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
