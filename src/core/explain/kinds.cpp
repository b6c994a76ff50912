#include "core/explain/kinds.hpp"

#include "core/knowledge/rows.hpp"

namespace torchmake {
namespace {

Kind read_kind(const Row& row) {
  Finding finding{.id = row.text("id"),
                  .family = row.text("family"),
                  .confidence = Confidence::guess,
                  .summary = row.text("summary") + "; cause not known"};
  for (const auto& text : row.list("fix")) finding.fixes.push_back({.text = text});
  if (row.has("action")) {
    const auto how = std::ranges::find(k_actions, row.text("action")) - k_actions.begin();
    finding.fixes.at(0).actions = {BuildAgain{static_cast<BuildAgain::How>(how)}};
  }
  return {row.list("tool"), Pattern(row.text("match")), Pattern::for_lines(row.text("with")), row.has("warns"),
          finding};
}

}  // namespace

const std::vector<Kind>& builtin_kinds() {
  static const auto k_kinds = [] {
    std::vector<Kind> kinds;
    std::ranges::transform(embedded_rows("data/logs/kinds.toml", "kind"), std::back_inserter(kinds), read_kind);
    return kinds;
  }();
  return k_kinds;
}

const Kind* find_kind(std::string_view tool, std::string_view text, std::string_view context, bool is_warning) {
  for (const auto& kind : builtin_kinds()) {
    if (is_warning && !kind.warns) continue;
    if (!kind.tools.empty() && !contains(kind.tools, tool)) continue;
    if (kind.match.is_in(text) && kind.with.is_in(context)) return &kind;
  }
  return nullptr;
}

}  // namespace torchmake
