#include <gtest/gtest.h>

#include "core/check/binary.hpp"

namespace torchmake {

TEST(Node, RuntimesAreComparedInFullAndNeverGuessed) {
  Facts node;
  node.set("glibc.version", "2.28", "");
  node.set("libstdcxx.glibcxx", "3.4", "");
  const auto fits = runtime_fits({.needs = {{"glibc", "2.2.5"}, {"glibcxx", "3.4.21"}, {"cxxabi", "1.3"}}}, node);
  ASSERT_EQ(fits.size(), 3U);
  EXPECT_EQ(fits[0].fits, true);
  EXPECT_EQ(fits[1].fits, false);
  EXPECT_FALSE(fits[2].fits.has_value());
}

TEST(Node, OnlyPtxNeedsADriverAsNewAsTheToolkit) {
  Facts node;
  node.set("gpu.0.capability", "9.0", "");
  node.set("driver.cuda", "12.2", "");
  EXPECT_EQ(driver_fit({.cubin = {{9, 0}}}, {{12, 8}}, node).fits, true);
  EXPECT_EQ(driver_fit({.cubin = {{9, 0}}}, {{13, 0}}, node).fits, false);
  EXPECT_EQ(driver_fit({.ptx = {{8, 0}}}, {{12, 8}}, node).fits, false);
}

}  // namespace torchmake
