#include "sys/process.hpp"

#include <gtest/gtest.h>

namespace torchmake {

TEST(Capture, KeepsTheStreamsApartAndReportsTheStatus) {
  const Output output = capture({{"sh", "-c", "echo out; echo err >/dev/stderr; exit 3"}});
  EXPECT_EQ(output.out, "out\n");
  EXPECT_EQ(output.err, "err\n");
  EXPECT_EQ(output.status, 3);
}

TEST(Capture, AMissingProgramIsStatus127) {
  EXPECT_EQ(capture({{"no-such-program"}}).status, 127);
  EXPECT_EQ(run_attached({{"no-such-program"}}), 127);
}

TEST(Capture, AnAnswerCountsThoughAChildHoldsThePipe) {
  const Output output = capture({{"sh", "-c", "sleep 600 & echo answer"}}, std::chrono::minutes(5));
  EXPECT_TRUE(output.ok());
  EXPECT_EQ(output.out, "answer\n");
}

TEST(Capture, AHungProgramTimesOut) {
  EXPECT_TRUE(capture({{"sleep", "600"}}, std::chrono::milliseconds(50)).timed_out);
}

}  // namespace torchmake
