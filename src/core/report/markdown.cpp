#include "core/report/markdown.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/report/anonymiser.hpp"
#include "core/report/commands.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

/// The facts that someone who answers a bug report asks for first.
bool is_worth_posting(const std::string& key) {
  static const RE2 k_keys(
      R"(os\.(?:name|distribution|wsl)|cpu\.arch|memory\.total|gpu\.\d+\.(?:name|capability|target))"
      R"(|(?:\w+|nvcc\.host)\.(?:version|id)|torch\.(?:cuda|hip)|project\.name|build\.archs)");
  return RE2::FullMatch(key, k_keys);
}

class MarkdownWriter {
 public:
  MarkdownWriter(const Findings& findings, const Facts& facts) : m_facts(facts) {
    for (const auto& [key, fact] : facts.all()) m_anonymiser.learn(fact.value);
    for (const auto& finding : findings) {
      m_anonymiser.learn(finding.step);
      for (const auto& evidence : finding.evidence) m_anonymiser.learn(evidence_text(evidence));
    }
  }

  std::string finding_section(const Finding& finding) const {
    std::string text = fmt::format("**{}** ({}): {}{}\n\n", name_of(finding.severity), inline_text(finding.id),
                                   inline_text(finding.summary), qualifiers(finding));
    Strings lines;
    std::ranges::transform(finding.evidence, std::back_inserter(lines), evidence_text);
    if (!finding.step.empty()) lines.push_back("Failed step: " + finding.step);
    text += fenced(lines);
    if (!finding.detail.empty()) text += inline_text(finding.detail) + "\n\n";
    for (const auto& fix : finding.fixes) {
      text += fmt::format("{}: {}\n\n", &fix == finding.fixes.data() ? "Fix" : "Or", inline_text(fix.text));
      text += fenced(fix_commands(fix, m_facts));
    }
    return text;
  }

  std::string facts_section() const {
    std::string rows;
    for (const auto& [key, fact] : m_facts.all()) {
      if (is_worth_posting(key)) rows += fmt::format("| {} | {} |\n", key, inline_text(fact.value));
    }
    return rows.empty() ? "" : "| Fact | Value |\n|---|---|\n" + rows;
  }

 private:
  /// Escapes text so that it cannot start a link, an image, a tag, a mention or a table cell.
  std::string inline_text(std::string_view text) const {
    static const RE2 k_markup(R"([\\`*_\[\]<>|&~$])");
    std::string result = m_anonymiser.hide(printable(text));
    RE2::GlobalReplace(&result, k_markup, R"(\\\0)");
    return replace_all(replace_all(result, "@", "@\u200b"), "www.", "www\u200b.");
  }

  std::string fenced(const Strings& lines) const {
    if (lines.empty()) return "";
    std::string body;
    for (const auto& line : lines) body += m_anonymiser.hide(printable(line)) + "\n";
    std::string fence = "```";
    while (contains(body, fence)) fence += '`';
    return fmt::format("{0}\n{1}{0}\n\n", fence, body);
  }

  const Facts& m_facts;
  Anonymiser m_anonymiser;
};

}  // namespace

std::string findings_markdown(const Findings& findings, const Facts& facts, std::string_view command) {
  const MarkdownWriter writer(findings, facts);
  std::string text = fmt::format("### torchmake {}\n\n", command);
  if (findings.empty()) text += "No failure found.\n\n";
  for (const auto& finding : findings) text += writer.finding_section(finding);
  return text + writer.facts_section();
}

}  // namespace torchmake
