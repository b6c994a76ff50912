#include "workflow/verify/verify.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

struct VerifyOptions {
  Strings names;
  bool no_import = false;
};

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
                                   "Installed packages (default: test torch, and check the packages that link to it)");
  command
      .add_flag("--no-import", options->no_import,
                "Find incompatible packages from their files, without importing them")
      ->excludes(names);
  return [options](const CommonOptions& common) {
    const auto [facts, all, packages] = verify_installed(common.python, options->names, !options->no_import);
    Result result = findings_result(all.findings, facts);
    result.text.insert(0, all.tests.empty() ? "No installed package links to torch.\n" : tests_text(all.tests));
    result.json["build"] = {{"verified", result.status == 0 && !all.is_incomplete}, {"trials", tests_json(all.tests)}};
    if (options->names.empty()) result.json["packages"] = surveyed_json(packages);
    return result;
  };
}

}  // namespace torchmake
