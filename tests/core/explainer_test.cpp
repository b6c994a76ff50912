#include "core/explain/explainer.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <re2/re2.h>

#include "core/explain/kinds.hpp"
#include "core/log/shapes.hpp"
#include "property.hpp"

namespace torchmake {
namespace {

using testing::ElementsAre;

const Problems& toy_problems() {
  static const Problems k_problems = parse_problems({"linker.toml", R"(
    [[problem]]
    id = "broken-widget"
    summary = "widget {match.name}"
    source = "test"
    only = [["os.name", "!=", "windows"]]
    signature = [{match = 'widget (\w+) is broken', gives = ["match.name"], confidence = "certain"}]
    [[problem]]
    id = "broken-widget-in-nccl"
    summary = "in NCCL"
    source = "test"
    signature = [{match = 'is broken', with = 'nccl/'}]
    [[problem]]
    id = "old-gadget"
    summary = "gadget"
    source = "test"
    when = [["cuda.version", "<", "11"]]
    signature = [{match = 'gadget refused'}]
  )"});
  return k_problems;
}

Findings explained(std::string_view log, Facts known = {}) {
  static Explainer explainer(toy_problems(), {});
  explainer.restart(std::move(known));
  explainer.feed(log);
  return explainer.finish().findings;
}

/// Each finding as "id:line".
Strings verdicts(std::string_view log, Facts known = {}) {
  Strings all;
  for (const auto& finding : explained(log, std::move(known))) {
    all.push_back(finding.id + ":" + std::to_string(finding.evidence.at(0).line));
  }
  return all;
}

TEST(Grammar, HasOnlyValidPatternsAndFamilies) {
  for (const auto& shape : builtin_shapes()) EXPECT_TRUE(RE2(shape.match).ok()) << shape.match;
  for (const auto& kind : builtin_kinds()) {
    EXPECT_TRUE(RE2(kind.match.text()).ok() && RE2(kind.with.text()).ok()) << kind.finding.id;
    EXPECT_THAT(k_families, testing::Contains(kind.finding.family));
  }
}

TEST(Structure, GivesEachToolsErrorAFamily) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a.cpp:3:1: error: 'f' was not declared in this scope", "source"},
      {"a.cpp:3:1: Fehler: »f« wurde nicht deklariert", "source"},
      {"a.cpp:1:10: fatal error: 'zip.h' file not found", "system-library"},
      {"k.cu(7): error: identifier \"cudnnFoo\" is undefined", "cuda-library"},
      {"C:\\a b\\k.cpp(7,2): error C2065: 'n': undeclared identifier [C:\\a.vcxproj]", "source"},
      {"cc1plus: error: unrecognized command-line option '-mfoo'", "host-compiler"},
      {"ptxas k.ptx, line 3; error   : Feature 'x' requires .target sm_90", "gpu-arch"},
      {"clang++: error: invalid target ID 'gfx9999'", "gpu-arch"},
      {"/tmp/cc1.s:9: Error: no such instruction: `vfoo'", "linker"},
      {"/usr/bin/ld.gold: error: a.o: bad section", "linker"},
      {"ld.lld: error: undefined symbol: f()", "linker"},
      {"mold: error: duplicate symbol: a.o: b.o: f", "linker"},
      {"ld: library 'zip' not found", "system-library"},
      {"a.obj : error LNK2019: unresolved external symbol f", "linker"},
      {"./app: symbol lookup error: ./b.so: undefined symbol: f", "abi"},
      {"make[2]: *** No rule to make target 'a.so', needed by 'b'.  Stop.", "stale-build"},
      {"ninja: error: unknown target 'x'", "build-tool"},
      {"ModuleNotFoundError: No module named 'foo'", "python-env"},
      {"c++: fatal error: Killed signal terminated program cc1plus", "resources"},
      {"RuntimeError: it went sideways", "unknown"},
  };
  for (const auto& [line, family] : cases) {
    const auto findings = explained("[1/2] Building a\n" + line + "\nninja: build stopped: subcommand failed.");
    ASSERT_EQ(findings.size(), 1U) << line;
    EXPECT_EQ(findings[0].family, family) << line;
    EXPECT_EQ(findings[0].evidence[0].line, 2U) << line;
    EXPECT_EQ(findings[0].confidence, Confidence::guess) << line;
  }
}

TEST(Structure, FollowsParallelMakeToItsStart) {
  const auto findings = explained(
      "a.cpp:1:1: warning: error: is in this text\nb.cpp:2:1: error: bad\n[ 5%] Building c.o\n"
      "make[2]: *** [build.make:7：b.o] 错误 1\n[ 6%] Built target c\nmake: *** [all] 错误 2");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].evidence[0].line, 2U);
}

TEST(Structure, CountsRepeatsAcrossSteps) {
  const auto findings =
      explained("FAILED: a.o\na.cpp:1:1: error: bad\na.cpp:2:1: error: bad\nFAILED: b.o\nb.cpp:9:1: error: bad");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].count, 3U);
  EXPECT_EQ(findings[0].step, "a.o");
}

TEST(Structure, TakesAFailedStepsOutputForItsError) {
  EXPECT_THAT(
      verdicts("FAILED: gen.h\ncd /src && gen -o gen.h\nno schema today\nninja: build stopped: subcommand failed."),
      ElementsAre("unexplained-error:3"));
}

TEST(Structure, PassesOverProbes) {
  const std::string probe = "-- Performing Test A\nsrc.c:1:1: error: bad\n-- Performing Test A - Failed\n";
  EXPECT_THAT(verdicts(probe + "-- Configuring done"), ElementsAre());
  EXPECT_THAT(verdicts(probe + "CMake Error at a.cmake:1 (foo):\n  Unknown command."),
              ElementsAre("unexplained-cmake-error:5"));
  EXPECT_THAT(verdicts("test.c:1:1: error: bad\nrunning build_ext\nSuccessfully installed a-1.0"), ElementsAre());
  EXPECT_THAT(
      verdicts("ld: cannot find -laio\ncollect2: error: ld returned 1 exit status\nSuccessfully installed a-1.0"),
      ElementsAre());
}

TEST(Structure, ReadsACMakeMessageAsOneLine) {
  EXPECT_THAT(verdicts("CMake Error at a.cmake:1 (message):\n  The widget big is\n  broken today.\n\n-- Configuring "
                       "incomplete, errors occurred!"),
              ElementsAre("broken-widget:2"));
}

TEST(Structure, TakesNoProseForAnError) {
  EXPECT_THAT(verdicts("error while building\n\nI get an error: the build failed.\nError is below, any help?"),
              ElementsAre());
}

TEST(Structure, SeparatesTheFailuresOfAThread) {
  EXPECT_THAT(verdicts("a.cpp:1:1: error: bad\nmake: *** [a.o] Error 1\n\nThen I tried it on my laptop:\n\n"
                       "ld: cannot find -lzip\nmake: *** [a] Error 1"),
              ElementsAre("unexplained-compile-error:1", "unexplained-missing-library:6"));
}

TEST(Structure, SaysWhenTheCauseIsMissing) {
  EXPECT_THAT(verdicts("[9/10] Building a\nninja: build stopped: subcommand failed."), ElementsAre("incomplete-log:2"));
}

TEST(Signatures, LetContextAndFactsChoose) {
  const std::string error = "a.cu(1): error: widget big is broken\n";
  EXPECT_EQ(explained(error).at(0).summary, "widget big");
  EXPECT_THAT(verdicts(error + "make: *** [nccl/a.o] Error 1"), ElementsAre("broken-widget-in-nccl:1"));
  Facts windows;
  windows.set("os.name", "windows", "test");
  EXPECT_THAT(verdicts(error, windows), ElementsAre("unexplained-compile-error:1"));
}

TEST(Signatures, UseFactsThatFollowTheErrorUnlessOthersAreKnown) {
  const std::string log = "a.cu(1): error: gadget refused\nCuda compilation tools, release 12.4, V12.4.131";
  EXPECT_THAT(verdicts(log), ElementsAre("unexplained-compile-error:1"));
  Facts known;
  known.set("cuda.version", "10.2", "test");
  EXPECT_THAT(verdicts(log, known), ElementsAre("old-gadget:1"));
}

TEST(Signatures, AreNoErrorWhereTheBuildWentOn) {
  EXPECT_TRUE(has_error(explained("widget big is broken")));
  EXPECT_FALSE(has_error(explained("widget big is broken\n[1/3] a\n[2/3] b\n[3/3] c")));
}

TEST(Explainer, CarriesNoHeadingOverToTheNextLog) {
  Explainer explainer(builtin_problems(), {});
  explainer.feed("RuntimeError:");
  explainer.restart({});
  explainer.feed("all is well");
  EXPECT_TRUE(explainer.finish().findings.empty());
}

/// The first finding, without its line number, for a log under the built-in problems.
std::string first_finding(const Strings& lines) {
  static Explainer explainer(builtin_problems(), {});
  explainer.restart({});
  explainer.feed(join(lines, "\n"));
  const auto findings = explainer.finish().findings;
  return findings.empty() ? "" : findings[0].id + ": " + findings[0].evidence.at(0).text;
}

/// Checks a property, with a fixed seed, on each of the problems' examples that is an error.
void for_example_logs(const std::function<Strings(Strings)>& change) {
  std::vector<Strings> logs;
  for (const auto& problem : read_builtin_problems(Examples::kept)) {
    for (const auto& example : problem.examples) {
      const bool is_error = problem.severity == Severity::error && example.found && example.facts.all().empty();
      if (is_error && !example.log.empty()) logs.push_back(split(example.log, "\n"));
    }
  }
  const auto property = [&] {
    for (const auto& log : logs) {
      const auto changed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::exec([&] { return change(log); })));
      EXPECT_EQ(first_finding(changed), first_finding(log)) << join(changed, "\n");
    }
  };
  expect_property(2, property);
}

Strings some_of(const Strings& choices, std::size_t most) {
  return *rc::gen::container<Strings>(*rc::gen::inRange<std::size_t>(1, most), rc::gen::elementOf(choices));
}

TEST(Property, FramesLeaveTheFirstFinding) {
  const Strings prefixes = {"      ",   "> ",          "#7 12.34 ", "2025-01-02T03:04:05.0000000Z ",
                            "\x1b[91m", "[10:11:12] ", " │ "};
  // No line names the project, because that fact could rightly change the cause.
  const Strings endings = {"error: metadata-generation-failed", "Error: Process completed with exit code 1.",
                           "The command '/bin/sh -c make' returned a non-zero code: 2"};
  for_example_logs([&](Strings lines) {
    const auto prefix = join(some_of(prefixes, 4), "");
    const auto line_end = *rc::gen::element<std::string>("", "\r", "\x1b[0m");
    for (auto& line : lines) line = prefix + line + line_end;
    lines.insert(lines.begin(), "error: subprocess-exited-with-error");
    std::ranges::copy(some_of(endings, 3), std::back_inserter(lines));
    return lines;
  });
}

TEST(Property, HealthyLinesLeaveTheFirstFinding) {
  const Strings healthy = {"[12/90] Building CXX object util/error.cpp.o",
                           "[ 40%] Built target error_codes",
                           "-- Performing Test HAS_WERROR - Failed",
                           "-- Looking for sbgemm_ - not found",
                           "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)",
                           "a.cpp:3:7: warning: unused variable 'error' [-Wunused-variable]",
                           "copying a/errors.py -> build/lib/a"};
  for_example_logs([&](const Strings& log) {
    Strings lines = some_of(healthy, 40);
    std::ranges::copy(log, std::back_inserter(lines));
    lines.emplace_back("make: *** [all] Error 2");
    std::ranges::copy(some_of(healthy, 40), std::back_inserter(lines));
    return lines;
  });
}

}  // namespace
}  // namespace torchmake
