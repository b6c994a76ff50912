#include <gtest/gtest.h>

#include "core/model/text.hpp"

namespace torchmake {
namespace {

TEST(Spelling, FindsTheNearestWordOrNone) {
  const Strings known = {"clean", "check", "env", "run"};
  EXPECT_EQ(likely_meant("CHEKC", known), "check");
  EXPECT_EQ(likely_meant("cleck", known), "check");
  EXPECT_EQ(likely_meant("evn", known), "env");
  EXPECT_EQ(likely_meant("cleaner", known), "clean");
  EXPECT_EQ(likely_meant("ran1", known), std::nullopt);
  EXPECT_EQ(likely_meant("", known), std::nullopt);
  EXPECT_EQ(likely_meant(std::string(1'000'000, 'x'), known), std::nullopt);
}

}  // namespace
}  // namespace torchmake
