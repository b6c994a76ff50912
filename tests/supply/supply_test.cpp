#include "supply/toolchain/supply.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "core/given.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

using testing::HasSubstr;

/// The toolchain that would be fetched into an empty cache, or why none would.
std::string offered(const UseTool& choice, const Facts& facts) {
  const TemporaryFolder folder("/tmp");
  write_file(folder.path() / "micromamba", "", true);
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const std::string before = cache != nullptr ? cache : "";
  setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  const auto offer = offer_tool(choice, facts, {{"PATH", folder.path()}});
  setenv("XDG_CACHE_HOME", before.c_str(), 1);
  return offer ? split(std::get<RunCommand>(offer->actions.at(0)).command, " ").back() : offer.error();
}

TEST(OfferTool, TakesTheNewestGccThatTheRuntimeServes) {
  EXPECT_EQ(offered({"cxx"}, given({{"libstdcxx.glibcxx", "3.4.30"}})), "gcc-12");
  EXPECT_EQ(offered({"cxx"}, given({{"libstdcxx.glibcxx", "3.4.28"}})), "gcc-10");
  EXPECT_EQ(offered({"cxx", "11.3"}, given({{"libstdcxx.glibcxx", "3.4.19"}})), "gcc-11");
}

TEST(OfferTool, KeepsGccWithinTheToolkitsLimit) {
  const Facts facts = given({{"libstdcxx.glibcxx", "3.4.34"}, {"cuda.version", "12.1"}, {"cuda.nvcc", "/cuda/nvcc"}});
  EXPECT_EQ(offered({"cxx", "9"}, facts), "gcc-12");
  EXPECT_THAT(offered({"nvcc.host", "", "5"}, facts), HasSubstr("no GCC up to 5"));
}

TEST(OfferTool, MatchesTheToolkitToTorchAndTheArchitectures) {
  const auto extension = [](const char* cuda, const char* archs) {
    return given({{"project.kind", "extension"}, {"torch.cuda", cuda}, {"build.archs", archs}});
  };
  EXPECT_EQ(offered({"cuda", "12", "12"}, extension("12.6", "8.0")), "cuda-full-12.6");
  EXPECT_EQ(offered({"cuda"}, extension("12.4", "12.0")), "cuda-full-12.8");
  EXPECT_THAT(offered({"cuda"}, extension("11.8", "8.0")),
              HasSubstr("install CUDA 11.8 from https://developer.nvidia"));
  EXPECT_THAT(offered({"cuda"}, extension("13.0", "6.1")), HasSubstr("no CUDA toolkit"));
}

TEST(OfferTool, SaysNothingOfOtherTools) { EXPECT_EQ(offered({"python", "3.10"}, {}), ""); }

}  // namespace
}  // namespace torchmake
