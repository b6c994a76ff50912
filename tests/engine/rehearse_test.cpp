#include <gmock/gmock.h>

#include "engine/rehearse/graph.hpp"

namespace torchmake {
namespace {

TEST(FileSaidMissing, NamesTheFileWhereAToolDoes) {
  EXPECT_EQ(missing_file_name("a.cpp:1:10: fatal error: gen/config.h: No such file or directory"), "config.h");
  EXPECT_EQ(missing_file_name("a.cpp:1:10: fatal error: 'gen/config.h' file not found"), "config.h");
  EXPECT_EQ(missing_file_name("ld: cannot find -lnccl: No such file or directory"), "libnccl.");
  EXPECT_EQ(missing_file_name("ld.lld: error: unable to find library -lnccl"), "libnccl.");
  EXPECT_EQ(missing_file_name("FileNotFoundError: [Errno 2] No such file or directory: 'ops'"), "");
  EXPECT_EQ(missing_file_name("a.cpp:2:1: error: 'total' was not declared in this scope"), std::nullopt);
}

TEST(NinjaCall, SeparatesOptionsFromTargets) {
  const auto call = parse_ninja_call({"ninja", "-j", "16", "-v", "-k0", "-f", "torchmake.ninja", "install"}).value();
  EXPECT_EQ(call.command, (Strings{"ninja", "-j", "16", "-v"}));
  EXPECT_EQ(call.manifest, "torchmake.ninja");
  EXPECT_EQ(call.targets, Strings{"install"});
  for (const char* word : {"-n", "-Cother", "-j", "--help"}) EXPECT_FALSE(parse_ninja_call({"ninja", word})) << word;
}

}  // namespace
}  // namespace torchmake
