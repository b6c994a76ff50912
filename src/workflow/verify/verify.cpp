#include "workflow/verify/verify.hpp"

#include <fmt/core.h>

#include "core/explain/explainer.hpp"
#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "core/report/json.hpp"
#include "supply/python/python_env.hpp"
#include "sys/process.hpp"
#include "workflow/verify/contents.hpp"

namespace torchmake {
namespace {

constexpr std::array<std::string_view, 3> k_test_states = {"passed", "failed", "not tried"};

Archs present_archs(const Facts& facts) { return gpu_archs(derive_facts(facts)); }

/// A path need not be UTF-8, as JSON must. So the scripts take and give paths percent-encoded.
Strings encoded_paths(Strings paths) {
  for (auto& path : paths) path = percent_encoded(path);
  return paths;
}

Json tests_request(const VerifyRequest& request, const Facts& facts) {
  const Archs present = present_archs(facts);

  Strings other_gpus;
  for (const auto& gpu : present) {
    if (!request.archs.empty() && !serves(request.archs, {gpu}, facts.text("cuda.version")))
      other_gpus.push_back(gpu.text());
  }
  return {{"name", request.name},
          {"libraries", encoded_paths(Strings(request.libraries.begin(), request.libraries.end()))},
          {"path", request.unpacked_wheel.empty() ? Strings{} : encoded_paths({request.unpacked_wheel})},
          {"homes", encoded_paths(request.homes)},
          {"features", request.features},
          {"has_gpu", !present.empty() && facts.has("driver.version")},
          {"other_processor", request.for_other_processor},
          {"other_gpus", other_gpus}};
}

/// Records a failed test with its cause, where `output` tells it.
void add_failure(Verification& verification, const TestResult& test, const std::string& output, const Facts& facts) {
  verification.tests.push_back(test);
  Explainer explainer(builtin_problems(), facts);
  explainer.begin(test.name);
  explainer.feed(output);
  Findings causes = explainer.finish().findings;
  if (!has_error(causes) || causes.front().family == "incomplete-log" || causes.front().family == "unknown") {
    causes = {known_finding("verification-failed", {{"test", test.name}, {"detail", test.detail}})};
  }
  const auto same = std::ranges::find(verification.findings, causes.front().id, &Finding::id);
  if (same == verification.findings.end()) {
    verification.findings.push_back(causes.front());
  } else {
    ++same->count;
  }
}

void add_finding(Verification& verification, std::string test, const Finding& finding) {
  verification.tests.push_back({std::move(test), TestState::failed, finding.summary});
  verification.findings.push_back(finding);
}

void judge_gpu_code(Verification& verification, const VerifyRequest& request, const Strings& files,
                    const Facts& facts) {
  const auto [all, faults] = contents_of(files);
  for (const auto& fault : faults) verification.tests.push_back({"GPU code", TestState::not_tried, fault});
  if (all.fatbins.empty()) {
    if (!request.needs_gpu_code) return;
    return add_finding(verification, "GPU code", known_finding("built-without-gpu-code"));
  }
  const std::string holds = arch_list(held_archs(all));
  const Archs missing = unserved_gpus(all, request.archs.empty() ? present_archs(facts) : request.archs);
  if (!missing.empty()) {
    return add_finding(verification, "GPU code",
                       known_finding("built-for-other-gpus",
                                     {{"package", request.name}, {"held", holds}, {"gpus", arch_list(missing)}}));
  }
  verification.tests.push_back({"GPU code", TestState::passed, holds});
  if (request.name != "torch") {
    verification.tests.push_back({"its kernels", TestState::not_tried, "only its own tests know how to call them"});
  }
}

}  // namespace

std::string_view name_of(TestState state) { return k_test_states.at(static_cast<std::size_t>(state)); }

Verification verify_package(const VerifyRequest& request, const Facts& facts) {
  const TemporaryFolder folder;
  write_script("src/supply/python/installed.py", folder.path());
  const fs::path script = write_script("src/workflow/verify/package_tests.py", folder.path());
  const fs::path results = folder.path() / "results";
  const std::string python = facts.get("python.path").value_or("python3");
  const Output output =
      capture({{python, "-B", script, tests_request(request, facts).dump(-1, ' ', true, Json::error_handler_t::replace),
                results},
               request.environment,
               folder.path()},
              request.limit);

  Verification verification;
  std::optional<Strings> files;
  for (const auto& line : split(read_file(results).value_or(""), "\n")) {
    const Json result = Json::parse(line);
    if (result.contains("absent")) throw InputError(fmt::format("{} is not installed in {}", request.name, python));
    if (result.contains("files")) {
      for (const Json& file : result["files"]) verification.files.push_back(percent_decoded(file.get<std::string>()));
      files = verification.files;
      continue;
    }
    const auto state = std::ranges::find(k_test_states, result.value("state", "")) - k_test_states.begin();
    const TestResult test{result.value("name", ""), static_cast<TestState>(state), result.value("detail", "")};
    if (test.state == TestState::failed) {
      add_failure(verification, test, result.value("output", output.err), facts);
    } else {
      verification.tests.push_back(test);
    }
  }
  if (!output.ok()) {
    const auto ending = output.timed_out ? "it did not end" : fmt::format("Python ended with status {}", output.status);
    add_failure(verification,
                {verification.tests.empty() ? "import torch" : "the remaining tests", TestState::failed, ending},
                output.err, facts);
  } else if (files && files->empty() && request.name != "torch") {
    add_finding(verification, "compiled modules", known_finding("no-compiled-module", {{"package", request.name}}));
  } else if (files && verification.findings.empty()) {
    judge_gpu_code(verification, request, *files, facts);
  }
  return verification;
}

}  // namespace torchmake
