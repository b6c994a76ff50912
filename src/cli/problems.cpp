#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/report/catalogue.hpp"
#include "core/report/text.hpp"
#include "host/settings/own_knowledge.hpp"

namespace torchmake {
namespace {

struct ProblemsOptions {
  std::string id;
  Strings folders;
  bool test = false;
};

Result test_problems(const Problems& chosen, const Problems& all) {
  Result result{.json = {{"examples", 0}, {"failures", Json::array()}}};
  Explainer explainer(all, {});
  std::size_t examples = 0;
  for (const auto& problem : chosen) {
    examples += problem.examples.size();
    for (const auto& fault : test_problem(problem, all, explainer)) {
      result.text += fmt::format("{}: {}\n", problem.id, printable(fault));
      result.json["failures"].push_back({{"id", problem.id}, {"fault", fault}});
      result.status = 1;
    }
  }
  result.json["examples"] = examples;
  result.text += fmt::format("{}, {}, {}\n", counted(chosen.size(), "problem"), counted(examples, "example"),
                             counted(result.json["failures"].size(), "failure"));
  return result;
}

Result show_problems(const ProblemsOptions& options) {
  const Problems all = load_problems(options.folders, Examples::kept);
  const Problems chosen = select_problems(all, options.id);
  if (options.test) return test_problems(chosen, all);
  return {.text = problems_text(chosen), .json = {{"problems", problems_json(chosen)}}};
}

}  // namespace

void add_problems_option(CLI::App& command, Strings& folders) {
  command.add_option("--problems", folders, "Also use the problems in this folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

Runner define_problems(CLI::App& command) {
  const auto options = std::make_shared<ProblemsOptions>();
  command.add_option("ID", options->id, "A problem to describe, or a family to list")->type_name("ID|FAMILY");
  command.add_flag("--test", options->test, "Run the problems' examples, and print those that fail");
  add_problems_option(command, options->folders);
  return [options](const CommonOptions&) { return show_problems(*options); };
}

}  // namespace torchmake
