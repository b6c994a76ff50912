#include "host/settings/options.hpp"

#include <gtest/gtest.h>

namespace torchmake {

TEST(Options, AFlagBeatsAVariableWhichBeatsTheLastBuild) {
  const Options options = gather_options({{"MAX_JOBS", "1"}}, {{"MAX_JOBS", "2"}, {"USE_NCCL", "0"}, {"USE_MAGMA", ""}},
                                         {{"MAX_JOBS", "3"}, {"USE_NCCL", "1"}, {"USE_MAGMA", "1"}, {"CXX", "g++-12"}});
  EXPECT_EQ(option_values(options), (Variables{{"MAX_JOBS", "1"}, {"USE_NCCL", "0"}, {"CXX", "g++-12"}}));
}

TEST(Options, SecretsAndRunNumbersAreNoOptions) {
  EXPECT_TRUE(gather_options({}, {{"BUILD_NUMBER", "7"}, {"BUILD_API_TOKEN", "x"}, {"HOME", "/"}}, {}).empty());
}

}  // namespace torchmake
