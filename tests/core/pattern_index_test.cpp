#include "core/log/pattern_index.hpp"

#include <gmock/gmock.h>

#include "core/knowledge/problem.hpp"
#include "core/log/literals.hpp"
#include "core/log/shapes.hpp"

namespace torchmake {
namespace {

TEST(Literals, AreThoseThatEveryMatchHolds) {
  const std::vector<std::pair<std::string, Strings>> cases = {
      {R"(cannot find -l(\w+))", {"cannot find -l"}},
      {R"(colou?r of \.text)", {"r of .text"}},
      {R"(^(?:fatal|error): \d+)", {"fatal", "error"}},
      {R"((?:a long optional part)?short)", {"short"}},
      {R"((?i)abc[]x)|]{2,}defg+hi)", {"defg"}},
      {R"(\x41BCD\p{Greek}wxyz{0,2}\pLmnop)", {"mnop"}},
      {R"(long enough|no)", {}},
  };
  for (const auto& [pattern, literals] : cases) EXPECT_EQ(required_literals(pattern), literals) << pattern;
}

TEST(PatternIndex, FilesAPatternAgainUnderWhatIsRareInThisLog) {
  PatternIndex index;
  index.add("an everyday phrase.*rare");
  std::vector<std::size_t> found;
  index.candidates("an everyday phrase", found);
  EXPECT_EQ(found.size(), 1U);
  for (int i = 0; i < 30000; ++i) index.candidates("an everyday phrase", found);
  EXPECT_TRUE(found.empty());
  index.candidates("an everyday phrase, and a rare one", found);
  EXPECT_EQ(found.size(), 1U);
}

TEST(PatternIndex, MissesNoSignatureInAnyExample) {
  for (const auto& problem : read_builtin_problems(Examples::kept)) {
    for (const auto& signature : problem.signatures) {
      PatternIndex index;
      index.add(signature.match);
      std::vector<std::size_t> found;
      for (const auto& example : problem.examples) {
        index.candidates(example.log, found);
        EXPECT_TRUE(!found.empty() || !index[0].is_in(example.log)) << problem.id;
      }
    }
  }
}

TEST(Shapes, AllHaveLiterals) {
  for (const auto& shape : builtin_shapes()) EXPECT_FALSE(required_literals(shape.match).empty()) << shape.match;
}

}  // namespace
}  // namespace torchmake
