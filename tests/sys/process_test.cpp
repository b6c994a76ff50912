#include "sys/process.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "sys/event_loop.hpp"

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

TEST(EventLoop, ASignalGetsItsEarlierActionBack) {
  const auto earlier = std::signal(SIGUSR1, SIG_IGN);
  {
    EventLoop loop;
    loop.on_signal(SIGUSR1, [&] { loop.stop(); });
    raise(SIGUSR1);
    loop.run();
  }
  EXPECT_EQ(std::signal(SIGUSR1, earlier), SIG_IGN);
}

TEST(InterruptJob, ReachesAJobInThisGroupOrInItsOwn) {
  for (const bool own_session : {false, true}) {
    EventLoop loop;
    int status = 0;
    const auto on_exit = [&](int code) {
      status = code;
      loop.stop();
    };
    interrupt_job(loop.spawn({.command = {{"sleep", "600"}}, .on_exit = on_exit, .own_session = own_session}));
    loop.run();
    EXPECT_EQ(status, 128 + SIGINT);
  }
}

}  // namespace torchmake
