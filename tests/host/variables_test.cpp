#include "host/settings/variables.hpp"

#include <gtest/gtest.h>

namespace torchmake {
namespace {

TEST(BuildVariables, AFlagBeatsAVariableWhichBeatsTheLastBuild) {
  const BuildVariables variables(
      {.flags = {{"MAX_JOBS", "1"}},
       .environment = {{"MAX_JOBS", "2"}, {"USE_NCCL", "0"}, {"USE_MAGMA", ""}},
       .last_build = {{"MAX_JOBS", "3"}, {"USE_NCCL", "1"}, {"USE_MAGMA", "1"}, {"CXX", "g++-12"}}});
  EXPECT_EQ(variables.environment(), (Variables{{"MAX_JOBS", "1"}, {"USE_NCCL", "0"}, {"CXX", "g++-12"}}));
  EXPECT_EQ(variables.option("CXX")->reason, "the last build had CXX=g++-12");
}

TEST(BuildVariables, OptionsAreRememberedOnlyForTheirOwnContext) {
  const Variables given = {{"CXXFLAGS", "-I/a"}, {"CMAKE_ARGS", "-DURL=https://me:word@example.org"}};
  const Variables saved = BuildVariables({.environment = given, .context = "a"}).to_remember();
  EXPECT_EQ(BuildVariables({.last_build = saved, .context = "a"}).environment(), (Variables{{"CXXFLAGS", "-I/a"}}));
  EXPECT_EQ(BuildVariables({.last_build = saved, .context = "b"}).environment(), Variables{});
  EXPECT_EQ(BuildVariables({.environment = given, .context = "a", .remembers = false}).to_remember(), Variables{});
}

TEST(BuildVariables, SecretsAndRunNumbersAreNoOptions) {
  const BuildVariables variables({.environment = {{"BUILD_NUMBER", "7"}, {"BUILD_API_TOKEN", "x"}, {"HOME", "/"}}});
  EXPECT_TRUE(variables.to_remember().empty() && variables.exported().empty());
  EXPECT_EQ(variables.environment().size(), 3);
}

TEST(BuildVariables, RememberWhatTheUserGaveAndNotWhatWasRepairedOrChosen) {
  BuildVariables variables(
      {.environment = {{"CXX", "g++-7"}, {"TORCH_CUDA_ARCH_LIST", "Ampere"}, {"CUB_HOME", "/cub"}, {"MY_OPS", "1"}},
       .settings = {{"USE_NCCL", {"0", Origin::settings}}},
       .switches = {"MY_.+"}});
  variables.repair({{"CXX", "g++-12"}, {"CUB_HOME", ""}});
  variables.choose("TORCH_CUDA_ARCH_LIST", "8.0;8.6");
  EXPECT_EQ(variables.to_remember(),
            (Variables{{"CXX", "g++-7"}, {"TORCH_CUDA_ARCH_LIST", "Ampere"}, {"MY_OPS", "1"}}));
  EXPECT_EQ(variables.environment(),
            (Variables{{"CXX", "g++-12"}, {"TORCH_CUDA_ARCH_LIST", "8.0;8.6"}, {"MY_OPS", "1"}, {"USE_NCCL", "0"}}));
  EXPECT_EQ(variables.exported(), variables.environment());
  EXPECT_EQ(variables.option("CXX")->origin, Origin::repair);
  EXPECT_EQ(variables.facts().get("env.TORCH_CUDA_ARCH_LIST"), "8.0;8.6");
}

}  // namespace

}  // namespace torchmake
