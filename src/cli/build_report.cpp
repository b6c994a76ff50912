#include <fmt/core.h>
#include <sysexits.h>

#include <csignal>

#include "cli/command.hpp"
#include "core/log/excerpt.hpp"
#include "core/report/progress.hpp"
#include "core/report/text.hpp"
#include "sys/terminal.hpp"
#include "sys/text_input.hpp"

namespace torchmake {
namespace {

/// Removes the current folder from the start of `text`, if the text starts with a path below it.
std::string relative_to_cwd(const std::string& text) {
  const std::string here = real_path(".").string() + "/";
  return text.starts_with(here) ? text.substr(here.size()) : text;
}

Findings with_short_paths(Findings findings) {
  for (auto& finding : findings) {
    finding.step = relative_to_cwd(finding.step);
    for (auto& evidence : finding.evidence)
      evidence = {relative_to_cwd(evidence.file), evidence.line, relative_to_cwd(evidence.text)};
  }
  return findings;
}

/// The compiler's full message for an error in the source, if it is longer than the line that the finding quotes.
Strings compiler_message(const BuildOutcome& outcome) {
  if (!has_error(outcome.findings) || !is_file(outcome.log)) return {};
  const Finding& cause = outcome.findings.front();
  if (cause.family != "source" || cause.evidence.empty() || cause.evidence.front().file != outcome.log) return {};
  Excerpt excerpt(cause.evidence.front().line);
  read_lines(outcome.log, [&](const Line& line) { excerpt.read(line); });
  Strings lines = excerpt.lines();
  if (lines.size() < 2) return {};
  std::ranges::transform(lines, lines.begin(), relative_to_cwd);
  lines.emplace_back();
  return lines;
}

Json build_json(const BuildOutcome& outcome) {
  Json choices = Json::array();
  for (const auto& [topic, value, reason] : outcome.choices)
    choices.push_back({{"topic", topic}, {"value", value}, {"reason", reason}});
  return {{"verified", outcome.verified},
          {"installed", outcome.installed},
          {"log", outcome.log},
          {"artifacts", outcome.artifacts},
          {"changes", outcome.changes},
          {"seconds", std::lround(outcome.seconds)},
          {"compiles", outcome.timeline.compiles},
          {"choices", choices},
          {"commands", outcome.commands},
          {"trials", tests_json(outcome.tests)},  // The tests of the result. The key is part of format 1.
          {"time", outcome.timeline.json()}};
}

Strings closing_lines(const BuildOutcome& outcome, bool dry_run) {
  const bool failed = has_error(outcome.findings);
  if (dry_run) return failed ? Strings{} : outcome.commands;
  Strings lines;
  lines.reserve(outcome.changes.size() + outcome.artifacts.size() + 1);
  for (const auto& change : outcome.changes) lines.push_back("changed: " + change);
  if (outcome.halt != Halt::none) {
    lines.push_back(fmt::format("{}. The same command resumes.", outcome.halt == Halt::interrupted
                                                                     ? "Interrupted"
                                                                     : "Stopped, because the time limit is near"));
    return lines;
  }
  for (const auto& artifact : outcome.artifacts) lines.push_back("made " + relative_to_cwd(artifact));
  if (!failed) {
    const char* done = outcome.verified ? (outcome.installed ? "built, installed and verified" : "built and verified")
                       : outcome.installed ? "built and installed, but not verified,"
                                           : "built, but not verified,";
    lines.push_back(fmt::format("{} {} in {}", outcome.package, done, duration_text(outcome.seconds)));
  } else if (!outcome.log.empty()) {
    lines.push_back(
        fmt::format("{} The whole log is {}",
                    outcome.tests.empty() ? "The build failed." : "The build failed, and nothing was installed.",
                    relative_to_cwd(outcome.log)));
  }
  return lines;
}

std::string lines_text(const Strings& lines) {
  std::string text;
  for (const auto& line : lines) text += printable(line).append("\n");
  return text;
}

/// A warning that the build might fail was printed at the start. A verified result has proved it wrong.
Findings still_relevant(const BuildOutcome& outcome) {
  Findings findings = outcome.findings;
  std::erase_if(findings, [&](const Finding& finding) {
    return outcome.verified && contains(Strings{"checkout", "stale-build", "resources", "linker"}, finding.family);
  });
  return findings;
}

std::string result_text(const BatchResult& result, bool dry_run) {
  const BuildOutcome& outcome = result.outcome;
  const bool was_a_build =
      result.ending == Ending::built || result.ending == Ending::failed || result.ending == Ending::cut_short;
  return tests_text(outcome.tests) + lines_text(compiler_message(outcome)) +
         findings_text(with_short_paths(still_relevant(outcome)), outcome.facts, wants_colour(stdout)) +
         lines_text(was_a_build || dry_run ? closing_lines(outcome, dry_run) : Strings{});
}

std::string results_table(const std::vector<BatchResult>& results) {
  std::size_t width = 0;
  for (const auto& result : results) width = std::max(width, result.name.size());
  Strings lines;
  lines.reserve(results.size());
  for (const auto& [name, ending, detail, outcome] : results)
    lines.emplace_back(trim(fmt::format("{:<{}}  {:<13}  {}", name, width, name_of(ending), detail)));
  return lines_text(lines);
}

}  // namespace

Result batch_result(const BatchOutcome& batch, bool dry_run) {
  const auto& results = batch.results;
  const bool is_one = results.size() == 1;
  std::string report;
  Findings findings = batch.findings;
  Json rows = Json::array();
  const BuildOutcome whole = batch.whole();
  for (const auto& result : results) {
    const auto& [name, ending, detail, outcome] = result;
    const std::string text = result_text(result, dry_run);
    if (!text.empty()) report += is_one ? text : fmt::format("# {}\n{}\n", printable(name), text);
    append(findings, outcome.findings);
    rows.push_back({{"name", name},
                    {"result", name_of(ending)},
                    {"detail", detail},
                    {"findings", findings_json(outcome.findings, outcome.facts)},
                    {"build", build_json(outcome)}});
  }
  report += findings_text(batch.findings, batch.facts, wants_colour(stdout));
  // A build that got as far as its choices, or that failed, has printed closing lines.
  const bool has_own_summary =
      is_one && (!results.front().outcome.choices.empty() || results.front().ending == Ending::failed);
  if (!has_own_summary && !results.empty()) {
    if (!report.empty() && !report.ends_with("\n\n")) report += '\n';
    report += results_table(results);
  }
  if (results.empty() && !has_error(findings))
    report += "There is nothing to build: no package here compiles against torch.\n";

  sort_stably(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
  Result printed = findings_result(
      findings, is_one && !results.front().outcome.facts.all().empty() ? results.front().outcome.facts : batch.facts);
  if (whole.halt != Halt::none) printed.status = whole.halt == Halt::interrupted ? 128 + SIGINT : EX_TEMPFAIL;
  printed.text = report;
  printed.json["build"] = build_json(whole);
  printed.json["results"] = rows;
  return printed;
}

}  // namespace torchmake
