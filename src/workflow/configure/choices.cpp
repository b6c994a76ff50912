#include "workflow/configure/choices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"

namespace torchmake {
namespace {

constexpr const char* k_arch_variable = "TORCH_CUDA_ARCH_LIST";

const Fix k_build_for_cpu = {.text = "build for CPU", .set = {{"USE_CUDA", "0"}}};

bool has_nvidia_gpu(const Facts& facts) {
  return facts.has("gpu.0.capability") || (facts.has("gpu.0.name") && !facts.has("gpu.0.target"));
}

/// Whether CUDA is wanted, and why. The option from the strongest origin decides, and among equals the first here.
std::pair<bool, std::string> wants_cuda(const Project& project, const Options& options, const Facts& facts) {
  if (facts.get("torch.hip").value_or("none") != "none" || option_switch(options, "USE_ROCM") == true) {
    return {false, "this is a ROCm build, whose targets are left to PYTORCH_ROCM_ARCH"};
  }
  for (const Origin origin : {Origin::flag, Origin::variable, Origin::settings, Origin::last_build}) {
    for (const std::string name : {"USE_CUDA", "FORCE_ONLY_CPU", "FORCE_CUDA", "FORCE_ONLY_CUDA", k_arch_variable}) {
      const auto option = options.find(name);
      if (option == options.end() || option->second.origin != origin) continue;
      const bool is_on = name == k_arch_variable || option_switch(options, name) == true;
      if (is_on || name == "USE_CUDA") return {is_on && name != "FORCE_ONLY_CPU", origin_text(name, option->second)};
    }
  }
  if (!has_nvidia_gpu(facts)) return {false, "no NVIDIA GPU is in sight; --arch builds for one elsewhere"};
  if (!project.has_cuda_sources() && facts.is("torch.cuda", "none")) return {false, "it has no CUDA source"};
  return {true, "there is an NVIDIA GPU"};
}

void choose_archs(Choices& choices, const Project& project, const Options& options, const Facts& facts) {
  const auto asked = options.find(k_arch_variable);
  const std::string keyword = asked == options.end() ? "auto" : lower_case(trim(asked->second.value));
  if (keyword == "common" || keyword == "all") {
    // PyTorch's CMake knows them in this spelling alone.
    const std::string& word = choices.variables[k_arch_variable] = keyword == "all" ? "All" : "Common";
    return choices.explained.push_back({"arch", word, origin_text(asked->first, asked->second)});
  }
  std::string reason = "the GPUs present";
  if (keyword == "auto" || keyword == "native") {
    choices.archs = gpu_archs(derive_facts(facts));
  } else {
    choices.archs = resolve_archs(asked->second.value);
    reason = origin_text(asked->first, asked->second);
  }
  if (choices.archs.empty()) {
    if (!project.has_cuda_sources()) return;
    throw Stop(architecture_needed(has_nvidia_gpu(facts) ? "the GPU's compute capability is not known"
                                                         : "there is no GPU here"));
  }
  choices.variables[k_arch_variable] = arch_list(choices.archs);
  if (project.has_cmake_tree() && !project.is_pytorch() && !options.contains("CUDAARCHS")) {
    Strings codes;
    for (const auto& arch : choices.archs) codes.push_back(arch.code().append(arch.ptx ? "" : "-real"));
    choices.variables["CUDAARCHS"] = join(codes, ";");
  }
  choices.explained.push_back({"arch", arch_list(choices.archs), reason});
}

/// How well a toolkit suits, by the tables: 0 not at all, 1 it can work, 2 it is the one that torch was built with.
int toolkit_fit(const std::string& version, const Archs& archs, const Facts& facts) {
  Facts trial;
  trial.set("cuda.version", version, "");
  trial.set("torch.version", facts.text("torch.version"), "");
  trial = derive_facts(trial);
  const auto toolkit = Version::parse(version);
  const auto beyond = [&](const std::optional<Version>& value, const char* low, const char* high) {
    return value &&
           ((trial.has(low) && value < trial.version(low)) || (trial.has(high) && value > trial.version(high)));
  };
  for (const auto& arch : archs) {
    if (beyond(Version::parse(arch.text()), "cuda.arch_min", "cuda.arch_max")) return 0;
  }
  const auto wanted = facts.version("torch.cuda");
  if (!wanted) return toolkit && !beyond(toolkit, "torch.cuda_min", "torch.cuda_max") ? 1 : 0;
  if (!toolkit || toolkit->part(0) != wanted->part(0)) return 0;
  return toolkit->part(1) == wanted->part(1) ? 2 : 1;
}

Finding toolkit_needed(const Facts& facts) {
  Finding finding{.id = "no-cuda-toolkit",
                  .family = "cuda-toolkit",
                  .summary = "CUDA is wanted, and there is no CUDA toolkit in sight"};
  if (const Fact* misnamed = facts.find("cuda.misnamed")) {
    finding.summary = fmt::format("CUDA is wanted, and {} names no CUDA toolkit: {}", misnamed->value, misnamed->from);
    if (const auto other = facts.get("cuda.home")) {
      finding.fixes.push_back(
          {.text = "use the toolkit that is here",
           .set = {{misnamed->value, misnamed->value.ends_with("CXX") || misnamed->value.ends_with("COMPILER")
                                         ? facts.text("cuda.nvcc")
                                         : *other}}});
    }
  }
  const auto wanted = facts.version("torch.cuda");
  const std::string major = wanted ? wanted->text(1) : "";
  finding.fixes.push_back(
      {.text = fmt::format("install {} with nvcc, and point CUDA_HOME at it",
                           wanted ? fmt::format("the CUDA {} toolkit", wanted->text(2)) : "a CUDA toolkit"),
       .use = ToolChoice{"cuda", major, major}});
  finding.fixes.push_back(k_build_for_cpu);
  return finding;
}

void choose_toolkit(Choices& choices, const Project& project, const Options& options, const Facts& facts) {
  const Fact* first = facts.find("cuda.home");
  const auto named = first != nullptr ? options.find(first->from) : options.end();
  if (first == nullptr || (facts.has("cuda.misnamed") && named == options.end())) {
    if (project.has_cuda_sources()) throw Stop(toolkit_needed(facts));
    return;
  }
  const auto fact = [&](int index, const char* key) { return facts.get(fmt::format("toolkit.{}.{}", index, key)); };
  const auto fit = [&](int index) { return toolkit_fit(fact(index, "version").value_or(""), choices.archs, facts); };

  int best = 0;
  for (int index = 1; named == options.end() && fact(index, "home"); ++index) {
    if (fit(index) > fit(best)) best = index;
  }
  choices.toolkit = fact(best, "home").value_or("");
  // PyTorch looks for a toolkit twice, in different places, and fails late if it finds two.
  const std::string nvcc = fact(best, "nvcc").value_or("");
  choices.variables["CUDA_HOME"] = choices.variables["CUDA_PATH"] = choices.toolkit;
  // CMake takes flags after the compiler's name.
  const std::string given = option_value(options, "CUDACXX").value_or("");
  if (project.has_cmake_tree())
    choices.variables["CUDACXX"] = nvcc + given.substr(std::min(given.find(" -"), given.size()));
  if (options.contains("CMAKE_CUDA_COMPILER")) choices.variables["CMAKE_CUDA_COMPILER"] = nvcc;
  const std::string reason = named != options.end() ? origin_text(named->first, named->second)
                             : best == 0            ? fmt::format("the first found, through {}", first->from)
                                                    : fmt::format("it suits this torch and these GPUs better than {}",
                                                                  fact(0, "version").value_or("the first"));
  choices.explained.push_back(
      {"toolkit",
       fmt::format("CUDA {} in {}", fact(best, "version").value_or("of unknown version"), choices.toolkit.string()),
       reason});
}

void choose_cuda(Choices& choices, const Project& project, const Options& options, const Facts& facts) {
  const auto [wanted, reason] = wants_cuda(project, options, facts);
  choices.cuda = wanted;
  choices.explained.push_back({"cuda", wanted ? "on" : "off, building for CPU", reason});
  if (project.has_cuda_sources()) choices.variables["USE_CUDA"] = wanted ? "1" : "0";
  if (!project.is_pytorch() && project.has_cuda_sources()) {
    // Extensions decide by whether they see a GPU, unless they are forced.
    choices.variables["FORCE_CUDA"] = wanted ? "1" : "0";
    if (!wanted && has_nvidia_gpu(facts)) choices.variables["CUDA_VISIBLE_DEVICES"] = "";
    if (wanted && options.contains("FORCE_ONLY_CPU")) choices.variables["FORCE_ONLY_CPU"] = "0";
  }
  if (!wanted) return;
  if (project.has_cuda_sources() && facts.is("torch.cuda", "none")) {
    throw Stop(
        {.id = "cpu-only-torch",
         .family = "python-env",
         .summary = fmt::format("CUDA is wanted ({}), and the installed torch is built for CPU alone", reason),
         .fixes = {{.text = "install a torch with CUDA first; this names one for your GPU", .run = {"torchmake plan"}},
                   k_build_for_cpu}});
  }
  // A missing toolkit is the larger matter, so it is named before a missing architecture.
  if (project.has_cuda_sources() && !facts.has("cuda.home")) throw Stop(toolkit_needed(facts));
  choose_archs(choices, project, options, facts);
  choose_toolkit(choices, project, options, facts);
}

Decision choose_jobs(const Options& options, const Facts& facts, bool cuda) {
  for (const std::string name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) {
    const auto asked = options.find(name);
    if (asked == options.end()) continue;
    const auto jobs = parse_integer(asked->second.value).value_or(0);
    if (jobs < 1)
      throw InputError(fmt::format("{} must be a whole number above 0, not '{}'", name, asked->second.value));
    return {"jobs", std::to_string(jobs), origin_text(name, asked->second)};
  }
  // Near the peak of one compile that includes torch's headers.
  const long long mib_each = cuda ? 3072 : 2048;
  const auto cores = parse_integer(facts.text("cpu.cores")).value_or(1);
  const auto mib = parse_integer(facts.text("memory.available"));
  if (!mib || *mib / mib_each >= cores) return {"jobs", std::to_string(cores), "one for each usable core"};
  return {"jobs", std::to_string(std::max(*mib / mib_each, 1LL)),
          fmt::format("{} MiB of memory is free, and a job may take {}", *mib, mib_each)};
}

}  // namespace

Finding architecture_needed(const std::string& why) {
  return {.id = "architecture-needed",
          .family = "gpu-arch",
          .summary = fmt::format("CUDA code has to be compiled for some GPU, and {}", why),
          .fixes = {{.text = "name the GPUs that it will run on with --arch, such as --arch 8.6 or --arch '8.0;9.0'"}}};
}

Choices make_choices(const Project& project, const Options& options, const Facts& facts) {
  Choices choices;
  choose_cuda(choices, project, options, facts);
  const Decision jobs = choose_jobs(options, facts, choices.cuda && project.has_cuda_sources());
  choices.explained.push_back(jobs);
  choices.variables["MAX_JOBS"] = jobs.value;
  if (project.driver != Driver::pytorch_setup) choices.variables["CMAKE_BUILD_PARALLEL_LEVEL"] = jobs.value;
  return choices;
}

}  // namespace torchmake
