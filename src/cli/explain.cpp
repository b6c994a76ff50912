#include <future>

#include "cli/command.hpp"
#include "core/explain/explainer.hpp"
#include "core/model/error.hpp"
#include "host/machine/machine.hpp"
#include "host/settings/own_knowledge.hpp"
#include "sys/terminal.hpp"
#include "sys/text_input.hpp"

namespace torchmake {
namespace {

struct ExplainOptions {
  Strings logs;
  Strings problems;
  bool here = false;
};

Result explain_logs(ExplainOptions options, const CommonOptions& common) {
  if (options.logs.empty()) {
    if (is_terminal(stdin)) throw InputError("name a log, or pipe one in; `explain -` reads a paste, up to Ctrl-D");
    options.logs = {"-"};
  }
  // Parsing the data files dominates a short run, so the other files are parsed in parallel with the problems.
  const auto other_data = std::async(std::launch::async, [] { Explainer({}, {}).finish(); });
  const Problems problems = load_problems(options.problems, Examples::skipped);
  other_data.wait();
  Explainer explainer(problems, options.here ? machine_facts(common.python) : Facts());
  for (const auto& log : options.logs) {
    read_logs(
        log, [&](const std::string& name) { explainer.begin(name); },
        [&](std::string_view bytes) { explainer.feed(bytes); });
  }
  const auto [findings, facts] = explainer.finish();
  Result result = findings_result(findings, facts);
  if (findings.empty()) {
    result.text = "No failure found.\n";
    if (!options.here && facts.has("gpu.name")) {
      result.text += "The text describes a machine: `torchmake check --from FILE` checks that machine.\n";
    }
  }
  return result;
}

}  // namespace

Runner define_explain(CLI::App& command) {
  const auto options = std::make_shared<ExplainOptions>();
  command.add_option("LOG", options->logs,
                     "Logs or pasted threads, plain or compressed (default, or -: standard input)");
  command.add_flag("--markdown")->description("Print a report to post, with names and tokens hidden");
  command.add_flag("--here", options->here, "The log is from this machine: use its facts too");
  add_problems_option(command, options->problems);
  return [options](const CommonOptions& common) { return explain_logs(*options, common); };
}

}  // namespace torchmake
