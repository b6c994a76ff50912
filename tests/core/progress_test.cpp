#include "core/report/progress.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/model/text.hpp"

namespace torchmake {

TEST(Progress, CachedStepsAtTheStartDoNotSetThePace) {
  Progress progress;
  for (int step = 1; step <= 500; ++step) progress.read(fmt::format("[{}/1000] Building", step), 0);
  for (int step = 1; step <= 100; ++step) progress.read(fmt::format("[{}/1000] Building", 500 + step), step * 6.0);
  EXPECT_EQ(progress.text("building", RunningStep{"a.o", 31, 0.99, 1229}, 600),
            "building [600/1000], about 40 min left; 31 s, 99% CPU, 1.2 GiB: a.o");
}

TEST(Progress, CudaFilesTakeLongerThanTheStepsBeforeThem) {
  Progress progress;
  progress.read(trim(cuda_files_line(20)), 0);
  for (int step = 1; step <= 60; ++step) progress.read(fmt::format("[{}/100] Building a.cpp.o", step), step * 6.0);
  EXPECT_EQ(progress.text("building", {}, 360), "building [60/100], about 12 min left");
  // Nor do they make the steps after them seem slow.
  for (int step = 1; step <= 20; ++step)
    progress.read(fmt::format("[{}/100] Building a.cu.o", 60 + step), 360 + step * 30.0);
  EXPECT_EQ(progress.text("building", {}, 960), "building [80/100], about 2 min left");
}

TEST(Progress, ANewNinjaRunStartsAfresh) {
  Progress progress;
  progress.read("[1/2] one", 0);
  progress.read("[2/2] two", 100);
  progress.read("[1/9] one", 200);
  EXPECT_EQ(progress.text("building", {}, 201), "building [1/9]");
}

TEST(Progress, TwoStepsThatRanSideBySideGiveNoEstimate) {
  Progress progress;
  progress.read("[1/15] one", 60);
  progress.read("[2/15] two", 61);
  EXPECT_EQ(progress.text("building", {}, 63), "building [2/15]");
}

TEST(Progress, CMakesTestsOfTheCompilerAreCalledConfiguring) {
  Progress progress;
  progress.read("-- The CXX compiler identification is GNU 13.3.0", 0);
  EXPECT_EQ(progress.text("building", {}, 1), "configuring");
  progress.read("-- Build files have been written to: /x/build", 2);
  EXPECT_EQ(progress.text("building", {}, 3), "building");
}

TEST(Progress, ARehearsalLastsUntilItSaysThatItHasEnded) {
  Progress progress;
  progress.read("[3/4] Generating ATen sources", 0);
  progress.read("torchmake: rehearsing each set of flags", 1);
  EXPECT_EQ(progress.text("building", {}, 2), "rehearsing");
  progress.read("[5/9] rehearsal: Building a.o", 3);
  EXPECT_EQ(progress.text("building", {}, 4), "rehearsing [5/9]");
  progress.read("torchmake: rehearsal found nothing", 5);
  EXPECT_EQ(progress.text("building", {}, 6), "building");
}

TEST(Progress, MakeCountsInPercent) {
  Progress progress;
  progress.read("[  0%] Building", 0);
  progress.read("-- [3/4] is no counter", 1);
  progress.read("[ 50%] Building", 9000);
  EXPECT_EQ(progress.text("building", {}, 9000), "building [50%], about 2 h 30 min left");
}

}  // namespace torchmake
