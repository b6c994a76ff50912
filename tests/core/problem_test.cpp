#include "core/knowledge/problem.hpp"

#include <gmock/gmock.h>

#include "core/given.hpp"
#include "core/knowledge/rows.hpp"
#include "core/model/error.hpp"

namespace torchmake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view k_three_keys = "[[problem]]\nid = 'a'\nsummary = 's'\nsource = 'x'\n";

Problem problem_with(std::string_view rest) {
  return parse_problems({"mine/linker.toml", std::string(k_three_keys).append(rest)}).at(0);
}

std::string complaint_about(std::string_view rest) {
  try {
    problem_with(rest);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(ProblemFile, NamesTheLineOfEachMistake) {
  EXPECT_THAT(complaint_about("sevrity = 'note'"), HasSubstr("mine/linker.toml:5: 'sevrity' is not one of"));
  EXPECT_THAT(complaint_about("severity = 'fatal'"), HasSubstr(":5: 'fatal' is not one of: error, warning, note"));
  EXPECT_THAT(complaint_about("when = ['a.b', '==', 'c']"), HasSubstr(":5: a comparison is"));
  EXPECT_THAT(complaint_about("when = [['a.b', '<', 3.10]]"), HasSubstr(":5: expected text"));
  EXPECT_THAT(complaint_about("when = [['a.b', '<', 'gcc']]"), HasSubstr("only == and != can compare it"));
  EXPECT_THAT(complaint_about("[[problem.signature]]\nmatch = '(abcd'"), HasSubstr(":6: 'match' is not an RE2"));
  EXPECT_THAT(complaint_about("[[problem.signature]]\nmatch = 'abcd'\ngives = ['a.b']"), HasSubstr(":7: 'gives'"));
  EXPECT_THAT(complaint_about("[problem.fix]\ntext = 't'"), HasSubstr("[[ ]]"));
  EXPECT_THAT(complaint_about("[[problem.fix]]\naction = 'clean'"), HasSubstr(":5: 'text' is missing"));
  EXPECT_THAT(complaint_about(k_three_keys), HasSubstr(":5: the id 'a' is already taken"));
  EXPECT_THAT(complaint_about("= ="), HasSubstr("mine/linker.toml:5:"));
}

TEST(ProblemFile, TakesTheFamilyFromTheFolderOrTheFile) {
  EXPECT_EQ(problem_with("").family, "linker");
  EXPECT_EQ(parse_problems({"data/problems/driver/abi.toml", k_three_keys}).at(0).family, "driver");
  EXPECT_THROW(parse_problems({"mine/other.toml", k_three_keys}), InputError);
}

TEST(ProblemFile, EveryBuiltInPatternCompiles) {
  std::size_t count = 0;
  for (const auto& file : embedded_files()) {
    if (file.path.starts_with("data/problems/")) count += parse_problems(file).size();
  }
  EXPECT_EQ(count, builtin_problems().size());
}

TEST(Comparison, ReadsVersionsSwitchesAndText) {
  const Facts facts = given({{"cxx.version", "13.2"},
                             {"cuda.gcc_max", "13"},
                             {"torch.version", "2.10.0+cu128"},
                             {"env.USE_NCCL", "OFF"},
                             {"build.archs", "5.0;5.3"},
                             {"torch.cuda", "none"}});
  const auto judged = [&](const char* key, Operator op, const char* value) {
    return holds(Comparison{key, op, value}, facts);
  };
  EXPECT_EQ(judged("cxx.version", Operator::greater, "{cuda.gcc_max}"), false);
  EXPECT_EQ(judged("cxx.version", Operator::equal, "13"), true);
  EXPECT_EQ(judged("torch.version", Operator::greater, "2.9"), true);
  EXPECT_EQ(judged("torch.version", Operator::equal, "2.10"), true);
  EXPECT_EQ(judged("env.USE_NCCL", Operator::equal, "0"), true);
  EXPECT_EQ(judged("build.archs", Operator::equal, "5.0"), false);
  EXPECT_EQ(judged("torch.cuda", Operator::less, "12"), std::nullopt);
  EXPECT_EQ(judged("cxx.version", Operator::not_equal, "{torch.gcc_min}"), std::nullopt);
}

TEST(Comparison, FalseOutranksUnknown) {
  const Condition both = {{"a.b", Operator::equal, "x"}, {"c.d", Operator::equal, "x"}};
  EXPECT_EQ(holds(both, given({{"c.d", "y"}})), false);
  EXPECT_EQ(holds(both, given({{"c.d", "x"}})), std::nullopt);
}

TEST(MakeFinding, KeepsTheFixesThatApplyAndQuotesFactsInCommands) {
  const Problem problem = problem_with(R"(
fix = [
  { text = "needs {no.fact}" },
  { text = "conditional", when = [["no.fact", "==", "1"]] },
  { text = "half known", set = { A = "1", B = "{no.fact}" }, action = "rebuild" },
  { text = "remove {a.path} from {no.fact|there}", run = ["rm {a.path} ${HOME}/{}"] },
])");
  const auto fixes = make_finding(problem, given({{"a.path", "x; {a.path}"}}), Confidence::guess).fixes;
  ASSERT_EQ(fixes.size(), 2);
  EXPECT_TRUE(fixes[0].actions.empty());
  EXPECT_EQ(fixes[1].text, "remove x; {a.path} from there");
  ASSERT_EQ(fixes[1].actions.size(), 1);
  EXPECT_EQ(std::get<RunCommand>(fixes[1].actions[0]).command, "rm 'x; {a.path}' ${HOME}/{}");
}

TEST(Rows, HoldTextListsAndInnerTables) {
  const TextFile file{"t.toml", "top = 'a'\n[[row]]\nn = 3\nok = true\nl = ['x', 'y']\nset = { A = '1' }\n[[row]]\n"};
  const Rows rows = read_rows(file);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].text("n") + rows[0].text("ok") + rows[1].text("n") + read_row(file).text("top"), "3truea");
  EXPECT_THAT(rows[0].list("l"), ElementsAre("x", "y"));
  EXPECT_EQ(rows[0].table("set"), (Variables{{"A", "1"}}));
  EXPECT_THROW(read_rows({"t.toml", "[[row]]\nversion = 3.10"}), InputError);
}

}  // namespace
}  // namespace torchmake
