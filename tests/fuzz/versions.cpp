// Up to three versions, one to a line: how they are read and ordered, and what the tables make of them.
#include <algorithm>

#include "core/knowledge/problem.hpp"
#include "core/knowledge/tables.hpp"
#include "properties.hpp"

namespace torchmake {
namespace {

void require_found_rightly(const std::string& text, const Version& version) {
  if (const Row* row = release_row(tables().cuda, text)) require(Version::parse(row->text("version")) == version, text);
  if (const Row* row = row_in_force(tables().nccl, text))
    require(Version::parse(row->text("version")) <= version, text);
  Facts facts;
  facts.set("jetpack.version", text, "");
  if (const Row* row = jetpack_row(facts))
    require(Version::parse(row->text("version"))->part(0) <= version.part(0), text);
  require(cuda_tag(text).empty() == (version.parts.size() == 1), text);
}

}  // namespace

void fuzz(std::string_view input) {
  Strings texts = split(input, "\n");
  texts.resize(std::min<std::size_t>(texts.size(), 3));
  std::vector<Version> versions;
  for (const auto& text : texts) {
    const auto version = Version::parse(text);
    if (!version) continue;
    require(std::ranges::min(version->parts) >= 0, text);
    require(Version::parse(version->text()).value().parts == version->parts, text);
    require(Version::parse(version->text(1)) == version, text);
    require_found_rightly(text, *version);
    versions.push_back(*version);
  }
  for (const auto& first : versions) {
    Facts facts;
    facts.set("first.version", first.text(), "");
    for (const auto& second : versions) {
      require((first <=> second) == (0 <=> (second <=> first)), input);
      require(holds(Comparison{"first.version", Operator::less, second.text()}, facts) == (first < second), input);
      require(holds(Comparison{"first.version", Operator::equal, second.text()}, facts) == (first == second), input);
      for (const auto& third : versions) require(!(first < second && second < third) || first < third, input);
    }
  }
}

}  // namespace torchmake
