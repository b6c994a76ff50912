#include "properties.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <utf8.h>

#include <cstdlib>

#include "core/check/check.hpp"
#include "core/log/machine_text.hpp"
#include "core/model/error.hpp"
#include "core/report/checklist.hpp"
#include "core/report/commands.hpp"
#include "core/report/github.hpp"
#include "core/report/json.hpp"
#include "core/report/markdown.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

/// Whether sh would run `planted`, a word that only the input can have brought: see words.dict.
bool runs_planted(std::string_view command) {
  for (char quote = 0; !command.empty(); command.remove_prefix(1)) {
    const char letter = command.front();
    if (quote != '\'' && command.starts_with("$(planted")) return true;
    if (quote == 0 && command.starts_with(";planted")) return true;
    if (quote != '\'' && letter == '\\' && command.size() > 1) {
      command.remove_prefix(1);
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    }
  }
  return false;
}

/// Every fence is closed, and outside them nothing starts a tag, a link or an image.
void require_inert_markdown(const std::string& text) {
  static const RE2 k_markup(R"(^(?:[^\\]|\\.)*?[<\[])");
  std::string fence;
  for (const auto& line : split(text, "\n")) {
    if (fence.empty() && line.starts_with("```")) {
      fence = line;
    } else if (fence.empty()) {
      require(!RE2::PartialMatch(line, k_markup), line);
    } else if (trim(line).starts_with(fence)) {
      require(line == fence, text);
      fence.clear();
    }
  }
  require(fence.empty(), text);
}

}  // namespace

void require(bool holds, std::string_view about, std::source_location place) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold for: {}\n", place.file_name(), place.line(), printable(about));
  std::abort();
}

void require_plain(std::string_view text) {
  static const RE2 k_control(R"([\x00-\x08\x0b-\x1f\x7f-\x9f])");
  require(utf8::is_valid(text.data(), text.data() + text.size()), text);
  require(!RE2::PartialMatch({text.data(), text.size()}, k_control), text);
}

void require_json(std::string_view text) {
  require_plain(text);
  require(Json::accept(text.data(), text.data() + text.size()), text);
}

void require_safe_reports(const Findings& findings, const Facts& facts) {
  const bool is_sh = !facts.has("os.shell") && !facts.is("os.name", "windows");
  for (const auto& finding : findings) {
    require(!finding.id.empty() && finding.count > 0 && std::ranges::count(k_families, finding.family) == 1);
    for (const auto& fix : finding.fixes) {
      for (const auto& command : fix_commands(fix, facts)) require(!is_sh || !runs_planted(command), command);
    }
  }
  require_plain(findings_text(findings, facts, false));
  require_json(json_document({{"findings", findings_json(findings, facts)}}));

  const std::string markdown = findings_markdown(findings, facts);
  require_plain(markdown);
  require_inert_markdown(markdown);

  const auto annotations = github_annotations(findings, facts, [](const auto& path, const auto&) { return path; });
  require_plain(annotations);
  require(split(annotations, "\n").size() == findings.size(), annotations);
}

Facts described_machine(std::string_view text) {
  MachineText machine;
  LineReader lines([&](const Line& line) { machine.read(line); });
  lines.feed(text);
  lines.finish();
  return machine.facts("input");
}

void require_usable(const Facts& machine) try {
  require_plain(fact_table(machine));
  const Verdict verdict = check_facts(builtin_problems(), machine);
  require_plain(checklist_text(verdict, {}, false));
  require_safe_reports(verdict.findings, verdict.facts);

  const std::string snapshot = json_document({{"facts", facts_json(machine)}});
  require_json(snapshot);
  const Facts again = described_machine(snapshot);
  require(again.all().size() == machine.all().size(), snapshot);
  // To the reader of lines, a backtick is a quote.
  const auto reread = [](std::string_view text) { return replace_all(text, "`", "'"); };
  for (const auto& [key, fact] : machine.all()) {
    require(again.is(reread(key), reread(trim(fact.value))), fact.value);
  }
} catch (const InputError& error) {
  require(false, error.what());
}

}  // namespace torchmake

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  torchmake::fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
} catch (const torchmake::InputError&) {
  return 0;
}
