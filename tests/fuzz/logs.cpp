// A log, through `explain` and each of its formats.
#include <algorithm>
#include <tuple>

#include "core/explain/explainer.hpp"
#include "properties.hpp"

namespace torchmake {
namespace {

using SeenLines = std::vector<std::tuple<std::string, std::size_t, std::size_t>>;

LineReader::Sink collect(SeenLines& seen) {
  return [&seen](const Line& line) { seen.emplace_back(line.text, line.number, line.indent); };
}

SeenLines read_in_chunks(std::string_view input, std::size_t size) {
  SeenLines seen;
  LineReader reader(collect(seen));
  for (std::size_t at = 0; at < input.size(); at += size) reader.feed(input.substr(at, size));
  reader.finish();
  return seen;
}

}  // namespace

void fuzz(std::string_view input) {
  if (why_not_text(input)) return;
  static Explainer explainer(builtin_problems(), {});
  SeenLines seen;
  explainer.restart({});
  explainer.begin("log", collect(seen));
  explainer.feed(input);
  const auto [findings, facts] = explainer.finish();

  require(seen == read_in_chunks(input, 1 + input.size() % 61));
  for (const auto& [text, number, indent] : seen) {
    require_plain(text);
    require(trim(text) == text, text);
  }
  const std::size_t last = seen.empty() ? 0 : std::get<1>(seen.back());
  for (const auto& finding : findings) {
    for (const auto& evidence : finding.evidence) require(evidence.line <= last, evidence.text);
  }
  require(findings.empty() || !findings.front().evidence.empty());
  require_safe_reports(findings, facts);
}

}  // namespace torchmake
