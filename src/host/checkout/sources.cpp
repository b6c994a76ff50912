// Extensions are often built against a newer torch than they were written for. A text search cannot tell which lines
// the preprocessor keeps or which files the build uses, so these facts only ever lead to warnings.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "core/knowledge/rows.hpp"
#include "host/checkout/checkout.hpp"

namespace torchmake {
namespace {

/// One [[mark]] pattern of data/tables/checkout.toml, and its matches so far.
struct SourceMark {
  explicit SourceMark(const Row& row)
      : fact(row.text("fact")),
        files(row.text("files")),
        match("(?m)" + row.text("match")),
        unless(row.text("unless")) {}

  void search(const std::string& name, const std::string& text) {
    is_suppressed = is_suppressed || (!unless.pattern().empty() && RE2::PartialMatch(text, unless));
    re2::StringPiece rest(text);
    for (std::string value; RE2::FindAndConsume(&rest, match, &value);) {
      if (!places.contains(value)) {
        places[value] = fmt::format("{}:{}", name, std::count(text.data(), rest.data(), '\n') + 1);
      }
    }
  }

  std::string fact;
  RE2 files;
  RE2 match;
  RE2 unless;
  bool is_suppressed = false;
  Variables places;  ///< Where each captured value first appears.
};

}  // namespace

Facts probe_extension_sources(const fs::path& root) {
  static const LazyRE2 k_vendored = {"(?:^|/)(?:third_?party|3rdparty|external|cutlass|composable_kernel)/"};
  Facts facts;
  const auto files = project_source_files(root);
  const auto cuda = std::ranges::find_if(files, [](const std::string& file) { return file.ends_with(".cu"); });
  facts.set("project.cuda", cuda != files.end() ? "true" : "false", cuda != files.end() ? *cuda : "it has no .cu file");

  std::deque<SourceMark> marks;
  for (const auto& row : embedded_rows("data/tables/checkout.toml", "mark")) marks.emplace_back(row);
  for (const auto& file : files) {
    if (RE2::PartialMatch(file, *k_vendored)) continue;
    std::optional<std::string> text;
    for (auto& mark : marks) {
      if (!RE2::FullMatch(file, mark.files)) continue;
      if (!text) text = project_file(root / file);
      mark.search(file, *text);
    }
  }
  for (const auto& mark : marks) {
    // Two values mean that the project chooses between them.
    if (mark.is_suppressed || mark.places.size() != 1) {
      facts.set(mark.fact, "none", "the project's sources");
    } else {
      facts.set(mark.fact, mark.places.begin()->first, mark.places.begin()->second);
    }
  }
  return facts;
}

}  // namespace torchmake
