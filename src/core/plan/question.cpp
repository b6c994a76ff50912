#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/plan/plan.hpp"

namespace torchmake {
namespace {

/// The version in "2.6", "v2.6.0+cu124", "torch==2.6", "CUDA 12,4" or "R535". Empty for an option that was not given.
std::string typed_version(std::string_view option, const std::string& typed) {
  static const LazyRE2 k_tag = {R"(cu(?:da)?(\d{1,2})(\d))"};
  static const LazyRE2 k_version = {R"([a-z =_-]*(\d{1,4}(?:\.\d{1,4})*)(?:\.[x*]|[a-z+][\w.+]*)?)"};
  const auto text = replace_all(lower_case(trim(typed)), ",", ".");
  std::string first;
  std::string second;
  if (option == "--cuda" && RE2::FullMatch(text, *k_tag, &first, &second) && first != "1") return first + "." + second;
  if (typed.empty() || RE2::FullMatch(text, *k_version, &first)) return first;
  throw InputError(fmt::format("{} {}: this is not a version", option, typed));
}

/// The first name whose pattern is found in what was typed.
std::string typed_name(std::string_view option, const std::string& typed,
                       std::initializer_list<std::pair<const char*, const char*>> names) {
  Strings known;
  for (const auto& [name, pattern] : names) {
    if (RE2::PartialMatch(lower_case(typed), pattern)) return name;
    known.emplace_back(name);
  }
  throw InputError(fmt::format("{} {}: give one of {}", option, typed, join(known, ", ")));
}

void describe_system(const std::string& typed, Facts& machine) {
  const auto system =
      typed_name("--os", typed,
                 {{"wsl", "wsl"},
                  {"macos", R"(\bmac|os ?x|darwin)"},
                  {"windows", R"(\bwin)"},
                  {"linux", "linux|ubuntu|debian|fedora|centos|rhel|red ?hat|rocky|alma|suse|arch|mint"}});
  const auto name = system == "wsl" ? "linux" : system;
  if (!machine.is("os.name", name)) {
    for (const char* key : {"os.shell", "os.packages", "glibc.version"}) machine.erase(key);
  }
  machine.set("os.name", name, "--os");
  machine.set("os.wsl", system == "wsl" ? "true" : "false", "--os");
}

/// One option may list several GPUs, unless the comma is part of a GPU's name.
std::vector<NamedGpu> typed_gpus(const Strings& options) {
  static const LazyRE2 k_decimal_comma = {R"(\s*\d+,\d\s*)"};
  static const LazyRE2 k_detail = {R"((?i)\s*(?:\d+ ?[mg]i?b|inc\..*|rev .*)?\s*)"};
  std::vector<NamedGpu> gpus;
  for (const auto& option : options) {
    const auto before = gpus.size();
    const bool is_one = RE2::FullMatch(option, *k_decimal_comma) || contains(option, "Inc.");
    for (const auto& piece : split(option, is_one ? "\n" : ",;\n")) {
      if (RE2::FullMatch(piece, *k_detail)) continue;
      const auto archs = parse_archs(piece);
      for (const auto& name : archs && !is_one ? split(piece, " \t\r") : Strings{std::string(trim(piece))}) {
        gpus.push_back({name, resolve_gpu(name)});
      }
    }
    if (gpus.size() == before) throw InputError("--gpu needs a GPU's name or its compute capability");
  }
  return gpus;
}

}  // namespace

PlanRequest plan_request(const PlanQuestion& question, Facts described) {
  PlanRequest request{.gpus = typed_gpus(question.gpus),
                      .machine = std::move(described),
                      .torch = typed_version("--torch", question.torch),
                      .cuda = typed_version("--cuda", question.cuda),
                      .with = split(join(question.with, ","), ",;")};
  Facts& machine = request.machine;
  if (question.gpus.empty()) {
    request.gpus = gpus_among(machine);
    if (const Fact* silence = machine.find("gpu.unanswered"); silence != nullptr && request.gpus.empty())
      throw InputError(fmt::format("the GPU is not known, because {}: name it with --gpu", silence->from));
  } else {
    machine.erase_under("gpu.");
  }
  if (!question.os.empty()) describe_system(question.os, machine);
  if (!question.cpu.empty()) {
    machine.set("cpu.arch",
                typed_name("--cpu", question.cpu, {{"x86_64", "x86|amd64|x64"}, {"aarch64", "aarch64|arm|sbsa"}}),
                "--cpu");
  }
  if (!question.jetpack.empty()) machine.erase("l4t.version");
  machine.set("jetpack.version", typed_version("--jetpack", question.jetpack), "--jetpack");
  machine.set("glibc.version", typed_version("--glibc", question.glibc), "--glibc");
  machine.set("driver.version", typed_version("--driver", question.driver), "--driver");
  return request;
}

}  // namespace torchmake
