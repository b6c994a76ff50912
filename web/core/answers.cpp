#include "answers.hpp"

#include <fmt/core.h>

#include "core/check/check.hpp"
#include "core/log/machine_text.hpp"
#include "core/model/error.hpp"
#include "core/plan/plan.hpp"
#include "core/report/catalogue.hpp"
#include "core/report/checklist.hpp"
#include "core/report/markdown.hpp"
#include "core/report/plan.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_start_bytes = std::size_t{64} * 1024;
/// The page keeps a log's text to show it, and WebAssembly has 2 GB.
constexpr std::size_t k_largest_log = 1'000'000'000;
/// A longer text is a log, and no description of a machine.
constexpr std::size_t k_largest_paste = std::size_t{1} << 20;

void refuse_oversized(const std::string& name, double bytes) {
  if (bytes <= static_cast<double>(k_largest_log)) return;
  throw InputError(
      fmt::format("{} holds more than 1 GB, which is too much for this page. Give it the log's last part, "
                  "or run `torchmake explain`, which streams it",
                  name));
}

/// Commands are written for the shell that the facts name, unless the reader chose one.
Facts with_shell(Facts facts, const std::string& shell) {
  facts.set("os.shell", shell, "your choice");
  return facts;
}

/// The same JSON as the program prints, as text, so that the page can hand it on unchanged.
Json plan_answer(const Json& question) {
  PlanRequest request = plan_request({.gpus = {question.value("gpu", "")},
                                      .torch = question.value("torch", ""),
                                      .cuda = question.value("cuda", ""),
                                      .os = question.value("os", "")},
                                     {});
  request.machine = with_shell(std::move(request.machine), question.value("shell", ""));
  return {{"plan", json_document(plans_json(request, make_plans(builtin_problems(), request)))}};
}

Json problems_answer() {
  Problems all = guessed_problems();
  all.insert(all.begin(), builtin_problems().begin(), builtin_problems().end());
  return {{"problems", problems_json(select_problems(std::move(all), ""))}};
}

}  // namespace

Json Answers::ask(const Json& question) {
  const std::string what = question.at("ask");
  if (what == "explain") return explain(question.value("shell", ""));
  if (what == "lines") return m_log.rows(question.at("first"), question.at("last"), m_explanation.findings);
  if (what == "plan") return plan_answer(question);
  if (what == "problems") return problems_answer();
  if (what == "begin") {
    refuse_oversized(question.at("name"), question.at("size"));
    begin(question.at("name"));
  } else if (what == "finish") {
    finish();
  } else if (what != "ready") {
    throw InputError(fmt::format("there is no question called '{}'", what));
  }
  return Json::object();
}

void Answers::begin(const std::string& name) {
  m_explainer.restart({});
  m_name = name;
  m_start = "";
  m_size = 0;
  m_log = {};
  m_explanation = {};
  m_explainer.begin(name, [this](const Line& line) { m_log.keep(line); });
}

Json Answers::feed(std::string_view bytes) {
  m_size += bytes.size();
  refuse_oversized(m_name, static_cast<double>(m_size));
  if (m_start) {
    m_start->append(bytes);
    if (m_size >= k_start_bytes) release_start();
  } else {
    m_explainer.feed(bytes);
  }
  return Json::object();
}

void Answers::release_start() {
  if (const auto reason = why_not_text(std::string_view(*m_start).substr(0, k_start_bytes))) {
    throw InputError(
        fmt::format("{} {}{}", m_name, *reason, contains(*reason, "binary") ? ". This page unpacks gzip alone" : ""));
  }
  m_explainer.feed(*m_start);
  m_start.reset();
}

void Answers::finish() {
  if (m_start) release_start();
  m_explanation = m_explainer.finish();
}

std::optional<Facts> Answers::pasted_machine() const {
  if (m_size > k_largest_paste) return std::nullopt;
  MachineText text;
  m_log.replay(1, m_log.size(), [&](const Line& line) { text.read(line); });
  Facts facts = text.facts(m_name);
  return facts.all().empty() ? std::nullopt : std::optional(std::move(facts));
}

Json Answers::explain(const std::string& shell) const {
  const Findings& findings = m_explanation.findings;
  const Facts facts = with_shell(m_explanation.facts, shell);
  Json answer = {
      {"explain", json_document({{"findings", findings_json(findings, facts)}, {"facts", facts_json(facts)}})},
      {"markdown", findings_markdown(findings, facts)},
      {"lines", m_log.size()}};
  if (has_error(findings)) return answer;

  const Finding capture = make_finding(builtin_problem("incomplete-log"), facts, Confidence::certain);
  answer["capture"] = findings_json({capture}, facts).front().at("fixes");
  try {
    if (const auto machine = pasted_machine()) {
      const Verdict verdict = check_facts(builtin_problems(), without_checkout(with_shell(*machine, shell)));
      answer["check"] = json_document(checklist_json(verdict, {}));
      if (findings.empty() && !verdict.findings.empty()) {
        answer["markdown"] = findings_markdown(verdict.findings, verdict.facts, "check");
      }
    }
  } catch (const InputError& error) {
    answer["unchecked"] = error.what();
  }
  return answer;
}

}  // namespace torchmake
