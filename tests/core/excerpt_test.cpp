#include "core/log/excerpt.hpp"

#include <gmock/gmock.h>

namespace torchmake {
namespace {

Strings excerpt_at(std::size_t number, const std::string& log) {
  Excerpt excerpt(number);
  LineReader reader([&](const Line& line) { excerpt.read(line); });
  reader.feed(log);
  reader.finish();
  return excerpt.lines();
}

TEST(Excerpt, HoldsOneStepsOutputWithoutItsCommand) {
  const std::string log =
      "[1/3] c++ -c b.cpp\nb.cpp:1:1: warning: other\nFAILED: a.o\nc++ -c a.cpp\n"
      "a.cpp: In function 'f':\na.cpp:2:3: error: one\n    2 |   x;\na.cpp:5:1: error: two\n";
  for (const char* next : {"", "[3/3] c++ -c c.cpp\nmore\n", "ninja: build stopped: subcommand failed.\nmore\n"}) {
    EXPECT_THAT(excerpt_at(6, log + next), testing::ElementsAre("a.cpp: In function 'f':", "a.cpp:2:3: error: one",
                                                                "    2 |   x;", "a.cpp:5:1: error: two"));
  }
}

TEST(Excerpt, CutsALongMessageAtBothEnds) {
  std::string log;
  for (int number = 1; number <= 500; ++number) log += std::to_string(number) + "\n";
  const Strings lines = excerpt_at(300, log);
  ASSERT_EQ(lines.size(), 39U);
  EXPECT_THAT(Strings({lines[0], lines[1], lines[37], lines[38]}), testing::ElementsAre("...", "294", "330", "..."));
}

}  // namespace
}  // namespace torchmake
