#include "engine/shim/shim.hpp"

#include <gtest/gtest.h>

#include "sys/process.hpp"

namespace torchmake {

TEST(Shim, AnyBytesSurviveAMessage) {
  const Strings command = {"c++", "", "-DX=\"1\n%n\"", "\xff"};
  // A reply is two numbers and its words. A request is a name, a folder, three numbers and its words.
  const std::string line = encode_reply({ShimReply::Verb::attempt, command, {{"CPATH", "a\nb"}}});
  EXPECT_FALSE(contains(line, "\n"));
  const ShimRequest request = decode_request(std::string("launcher\0/a b\0-1\0", 17) + line + "\n");
  EXPECT_EQ(request.folder, "/a b");
  EXPECT_EQ(request.command, command);
  EXPECT_EQ(request.environment.at("CPATH"), "a\nb");
}

TEST(Shim, WithNoBuildRunningAStubPassesThrough) {
  const TemporaryFolder folder;
  Variables environment = {{"PATH", "/usr/bin:/bin"}};
  install_stubs(folder.path(), {}, environment);
  EXPECT_EQ(capture({{folder.path() / "launch", "echo", "a  b"}, environment}).out, "a  b\n");
}

}  // namespace torchmake
