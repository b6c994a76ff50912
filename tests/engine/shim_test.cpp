#include "engine/shim/shim.hpp"

#include <gtest/gtest.h>

#include "sys/process.hpp"

namespace torchmake {

TEST(Shim, AnyBytesSurviveAMessage) {
  const Strings command = {"c++", "", "-DX=\"1\n%n\"", "\xff"};
  // A reply is two numbers and its words, and a request is a name, a folder, two numbers and its words.
  const std::string line = encode_reply({ShimReply::Verb::attempt, command});
  EXPECT_FALSE(contains(line, "\n"));
  const ShimRequest request = decode_request(std::string("launcher\0/a b\0", 14) + line + "\n");
  EXPECT_EQ(request.folder, "/a b");
  EXPECT_EQ(request.command, command);
}

TEST(Shim, WithNoBuildRunningAStubPassesThrough) {
  const TemporaryFolder folder;
  Variables environment = {{"PATH", "/usr/bin:/bin"}};
  install_stubs(folder.path(), {}, environment);
  EXPECT_EQ(capture({{folder.path() / "launch", "echo", "a  b"}, environment}).out, "a  b\n");
}

}  // namespace torchmake
