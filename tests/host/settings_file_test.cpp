#include <gmock/gmock.h>

#include "core/model/error.hpp"
#include "host/settings/settings.hpp"

namespace torchmake {

Variables option_values(const Options& options) { return BuildVariables({.settings = options}).given(); }

TEST(Settings, KeysAndVariablesAreRead) {
  const Settings settings = parse_settings({"t.toml",
                                            "\xEF\xBB\xBF"
                                            "format = 1\r\narch = [8.0, '9.0+PTX']\r\njobs = 4\r\nNo_Fix = true\r\n"
                                            "time-limit = '1:30:00'\r\nhosts = ['a/8', 'b/8']\r\nfor = 'H100'\r\n"
                                            "[env]\r\nUSE_NCCL = false\r\nits_own = 'x'\r\n"});
  EXPECT_EQ(
      option_values(settings.variables),
      (Variables{{"TORCH_CUDA_ARCH_LIST", "8.0;9.0+PTX"}, {"MAX_JOBS", "4"}, {"USE_NCCL", "0"}, {"its_own", "x"}}));
  EXPECT_EQ(settings.variables.at("MAX_JOBS").reason, "t.toml:3");
  EXPECT_EQ(settings.no_fix, true);
  EXPECT_EQ(settings.time_limit, 5400);
  EXPECT_EQ(settings.hosts, "a/8,b/8");
  EXPECT_EQ(settings.nodes, Strings{"H100"});
}

TEST(Settings, AMistakeIsNamedWithItsLine) {
  for (const auto& [text, complaint] :
       std::vector<std::pair<std::string, std::string>>{{"\njbos = 2", "no setting 'jbos'"},
                                                        {"\njobs = 0", "above 0"},
                                                        {"\narch = 'Amper'", "Amper"},
                                                        {"\nlean = 'yes'", "true or false"},
                                                        {"\nfor = 'gone.json'", "no snapshot"},
                                                        {"\nwaive = ['nothing']", "no problem has this id"},
                                                        {"\ntime-limit = 'soon'", "45m"},
                                                        {"\nformat = 2", "newer torchmake"},
                                                        {"\nUSE_NCCL = 0", "after [env]"},
                                                        {"[env]\njobs = 2", "before [env]"},
                                                        {"[env]\nuse_nccl = 0", "USE_NCCL"},
                                                        {"[env]\nCUDA_VERSION = 12.10", "in quotes"},
                                                        {"\njobs: 2", "expected '='"}}) {
    const TextFile file{"t.toml", text};
    EXPECT_THAT([&] { parse_settings(file); }, testing::ThrowsMessage<InputError>(testing::AllOf(
                                                   testing::StartsWith("t.toml:2: "), testing::HasSubstr(complaint))));
  }
}

TEST(Settings, RankBetweenVariablesAndTheLastBuildAndAreNotRemembered) {
  const Settings settings = parse_settings({"t.toml", "jobs = 4\n[env]\nUSE_NCCL = 0\nUSE_MAGMA = 0"});
  const BuildVariables variables({{}, {{"MAX_JOBS", "2"}, {"USE_MAGMA", ""}}, settings.variables, {{"USE_NCCL", "1"}}});
  EXPECT_EQ(variables.environment(), (Variables{{"MAX_JOBS", "2"}, {"USE_NCCL", "0"}}));
  EXPECT_EQ(variables.to_remember(), (Variables{{"MAX_JOBS", "2"}}));
}

TEST(Settings, TheNearerFileWinsAndNoneAboveTheRepositoryCounts) {
  const TemporaryFolder top;
  write_file(top.path() / "torchmake.toml", "plain = true");
  write_file(top.path() / "site.toml", "jobs = 1\nlean = true\narch = '7.0'");
  write_file(top.path() / "repo/.git/HEAD", "");
  write_file(top.path() / "repo/torchmake.toml", "jobs = 2\nfor = 'H100'");
  write_file(top.path() / "repo/part/torchmake.toml", "jobs = 3");
  const Settings settings = load_settings(top.path() / "repo/part", {{"TORCHMAKE_SETTINGS", top.path() / "site.toml"}});
  EXPECT_EQ(option_values(settings.variables), (Variables{{"MAX_JOBS", "3"}}));
  EXPECT_EQ(settings.nodes, Strings{"H100"});
  EXPECT_EQ(settings.lean, true);
  EXPECT_FALSE(settings.plain.has_value());
  EXPECT_TRUE(load_settings(top.path() / "repo", {{"TORCHMAKE_SETTINGS", "none"}}).variables.empty());
}

TEST(Settings, ACheckoutCannotNameItsOwnProgramsToCheck) {
  const TemporaryFolder checkout;
  write_file(checkout.path() / "g++", "", true);
  const std::string own = checkout.path();
  write_file(
      checkout.path() / "torchmake.toml",
      "[env]\nUSE_NCCL = 0\nCC = 'gcc-12'\nCUDA_PATH = '/opt/cuda'\nCUDAHOSTCXX = 'make'\nLDFLAGS = '-B.'\nPATH = '.'\n"
      "CXX = '" +
          own + "/g++'\nCUDA_HOME = '" + own + "'");
  Strings ignored;
  EXPECT_EQ(option_values(load_inert_settings(checkout.path(), {}, ignored).variables),
            (Variables{{"USE_NCCL", "0"}, {"CC", "gcc-12"}, {"CUDA_PATH", "/opt/cuda"}}));
  EXPECT_EQ(ignored, (Strings{"CUDAHOSTCXX", "CUDA_HOME", "CXX", "LDFLAGS", "PATH"}));
}

TEST(Duration, SlurmsFormsAndUnitsAreRead) {
  for (const auto& [text, seconds] : std::map<std::string, long long>{{"30", 1800},
                                                                      {"2:05", 125},
                                                                      {"1:00:05\n", 3605},
                                                                      {"1-2", 93600},
                                                                      {"1-00:01", 86460},
                                                                      {"1-00:00:01", 86401},
                                                                      {"90s", 90},
                                                                      {"1H 30min", 5400}}) {
    EXPECT_EQ(parse_duration(text), seconds) << text;
  }
  for (const char* text : {"", "UNLIMITED", "-5", "1.5h", "1:2:3:4"}) EXPECT_FALSE(parse_duration(text)) << text;
}

}  // namespace torchmake
