#include "core/log/lines.hpp"

#include <gmock/gmock.h>

#include "core/model/text.hpp"

namespace torchmake {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

/// Each line as "number:text".
Strings clean_lines(std::string_view bytes, std::size_t chunk = std::string::npos) {
  Strings lines;
  LineReader reader(
      [&](const Line& line) { lines.push_back(std::to_string(line.number) + ":" + std::string(line.text)); });
  for (; !bytes.empty(); bytes.remove_prefix(std::min(chunk, bytes.size()))) reader.feed(bytes.substr(0, chunk));
  reader.finish();
  return lines;
}

TEST(Lines, AreNumberedByLineFeeds) {
  EXPECT_THAT(clean_lines("a\r\n\r\n10%\r20%\rb\nc"), ElementsAre("1:a", "2:", "3:10%", "3:20%", "3:b", "4:c"));
}

TEST(Lines, LoseColoursLinksAndTypography) {
  EXPECT_THAT(clean_lines("\x1b[01;31m\x1b[Kerror:\x1b[m ‘x’ [\x1b]8;;https://a\a-Wall\x1b]8;;\a] “–build” `y'"),
              ElementsAre("1:error: 'x' [-Wall] \"--build\" 'y'"));
  EXPECT_THAT(clean_lines("– Performing Test A – Failed"), ElementsAre("1:-- Performing Test A - Failed"));
}

TEST(Lines, LoseNestedFrames) {
  for (const std::string frame :
       {"2025-01-02T03:04:05.1234567Z #12 34.56       ", "build\tRun pip\t2025-01-02T03:04:05.1Z ", "> > ", "  12>",
        "[10:18:45] ", "Oct 30 11:47:17 ", "509.5   ", " │ │ ", "[rank0]: ", "worker-1  | ", "python3.12-torch> "}) {
    EXPECT_THAT(clean_lines(frame + "a.cpp:1: error: no"), ElementsAre("1:a.cpp:1: error: no")) << frame;
  }
}

TEST(Lines, KeepWhatOnlyLooksLikeAFrame) {
  for (const std::string text : {"[3/9] Linking a", "8.0 is too old", "12 | int x;", "| 0  Tesla T4 |", "#error no"}) {
    EXPECT_THAT(clean_lines(text), ElementsAre("1:" + text));
  }
}

TEST(Lines, AreAlsoGivenWhole) {
  Strings lines;
  LineReader([&](const Line& line) { lines.emplace_back(line.whole); }).feed("#1 numpy\r\n  > “a”\n");
  EXPECT_THAT(lines, ElementsAre("#1 numpy", "  > \"a\""));
}

TEST(Lines, DecodeUtf16InChunksOfAnySize) {
  for (const std::size_t chunk : {1U, 3U, 100U}) {
    EXPECT_THAT(clean_lines("\xff\xfe"s + "a\0\x3d\xd8\x00\xde\n\0\x00\xdc"s, chunk), ElementsAre("1:a😀", "2:\ufffd"));
    EXPECT_THAT(clean_lines("\xfe\xff\0a\0\n\0b"s, chunk), ElementsAre("1:a", "2:b"));
  }
}

TEST(Lines, ReplaceBadBytes) { EXPECT_THAT(clean_lines("a\xffz\0y\xe2\x80"s), ElementsAre("1:a\ufffdzy\ufffd")); }

TEST(Lines, LoseTheControlsBeyondAscii) { EXPECT_THAT(clean_lines("a\u009b\u0085b\u00a1"), ElementsAre("1:ab\u00a1")); }

TEST(Lines, KeepBothEndsOfAHugeLine) {
  const auto lines = clean_lines("start" + std::string(1000000, 'x') + "end\nnext", 4096);
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_LT(lines[0].size(), 3 * k_line_end_bytes);
  EXPECT_THAT(lines[0], testing::AllOf(testing::StartsWith("1:start"), testing::EndsWith("end")));
}

TEST(Lines, TellTextFromWhatIsNot) {
  EXPECT_EQ(why_not_text(" \r\n"), "is empty");
  EXPECT_EQ(why_not_text("\xff\xfe"), "is empty");
  EXPECT_TRUE(why_not_text("a\0b\0c\0"s));
  EXPECT_FALSE(why_not_text("error: one stray \0 byte"s));
}

}  // namespace
}  // namespace torchmake
