#include "workflow/verify/verify.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/stale.hpp"
#include "cli/trials.hpp"
#include "core/report/text.hpp"
#include "sys/environment.hpp"
#include "workflow/console.hpp"

namespace torchmake {
namespace {

struct VerifyOptions {
  Strings names;
  bool no_import = false;
};

Verification try_packages(const Strings& names, const Facts& facts) {
  Verification all;
  for (const auto& name : names) {
    const bool is_torch = lower_case(name) == "torch" || lower_case(name) == "pytorch";
    const Verification one =
        verify_package({.name = is_torch ? "torch" : name, .environment = current_environment()}, facts);
    append(all.tests, one.tests);
    append(all.findings, one.findings);
  }
  return all;
}

Json surveyed_json(const std::vector<SurveyedPackage>& packages) {
  Json list = Json::array();
  for (const auto& [package, modules, incompatibility] : packages) {
    list.push_back(
        {{"name", package.name}, {"version", package.version}, {"fits", !incompatibility}, {"files", modules}});
  }
  return list;
}

}  // namespace

std::string tests_text(const std::vector<TestResult>& tests) {
  std::string text;
  for (const auto& [name, state, detail] : tests) {
    text +=
        printable(fmt::format("{:<11} {}{}{}", name_of(state), name, detail.empty() ? "" : ": ", detail)).append("\n");
  }
  return text;
}

Json tests_json(const std::vector<TestResult>& tests) {
  Json list = Json::array();
  for (const auto& [name, state, detail] : tests)
    list.push_back({{"name", name}, {"state", name_of(state)}, {"detail", detail}});
  return list;
}

Runner define_verify(CLI::App& command) {
  const auto options = std::make_shared<VerifyOptions>();
  auto* names = command.add_option("PACKAGE", options->names,
                                   "Installed packages (default: torch, and whether those that link to it still fit)");
  command.add_flag("--no-import", options->no_import, "Only say which packages no longer fit, from their files")
      ->excludes(names);
  return [options](const CommonOptions& common) {
    const Facts facts = facts_with_torch(common);
    std::vector<SurveyedPackage> packages;
    if (options->names.empty()) packages = survey_packages(facts, current_environment());
    Verification all;
    if (!options->no_import) {
      // Importing torch takes seconds, and imports the packages that register a device with it.
      for (const auto& surveyed : packages) {
        if (surveyed.incompatibility) Console().say("stale", surveyed.incompatibility->summary);
      }
      all = try_packages(options->names.empty() ? Strings{"torch"} : options->names, facts);
    }
    for (const auto& surveyed : packages) {
      all.tests.push_back(surveyed.trial());
      if (surveyed.incompatibility) all.findings.push_back(stale_finding(surveyed, common));
    }
    Result result = findings_result(all.findings, facts);
    result.text.insert(0, all.tests.empty() ? "No installed package links to torch.\n" : tests_text(all.tests));
    result.json["build"] = {{"verified", result.status == 0}, {"trials", tests_json(all.tests)}};
    if (options->names.empty()) result.json["packages"] = surveyed_json(packages);
    return result;
  };
}

}  // namespace torchmake
