#include "host/checkout/checkout.hpp"

#include <gtest/gtest.h>

namespace torchmake {
namespace {

Facts extension_with(const char* file, std::string_view text) {
  const TemporaryFolder folder;
  write_file(folder.path() / file, text);
  return probe_checkout(folder.path());
}

TEST(Checkout, SeesAFixedStandardUnlessTheScriptChoosesIt) {
  const auto standard = [](std::string_view script) {
    return extension_with("setup.py", script).get("source.standard");
  };
  EXPECT_EQ(standard("TORCH_MAJOR = int(torch.__version__[0])\n\n\n\n\nflags = ['-std=c++17']\n"), "17");
  EXPECT_EQ(standard("if TORCH_MAJOR < 2:\n    flags = ['-std=c++14']\n"), "none");
  EXPECT_EQ(standard("flags = ['-std=c++14'] if torch.__version__ < '2.1' else []\n"), "none");
}

TEST(Checkout, VendoredCudaCountsOnlyIfTheBuildFilesMentionCuda) {
  const auto uses_cuda = [](const Strings& files, std::string_view script) {
    const TemporaryFolder folder;
    for (const auto& file : files) write_file(folder.path() / file, "CUDAExtension");
    write_file(folder.path() / "setup.py", script);
    return probe_checkout(folder.path()).text("project.cuda");
  };
  EXPECT_EQ(uses_cuda({"third_party/fmt/test/cuda.cu", "third_party/fmt/setup.py"}, "CppExtension"), "false");
  EXPECT_EQ(uses_cuda({"lib/glm/LICENSE.txt", "lib/glm/test/a.cu"}, "CppExtension"), "false");
  EXPECT_EQ(uses_cuda({"lib/glm/.git", "lib/glm/test/a.cu"}, "CppExtension"), "false");
  EXPECT_EQ(uses_cuda({"third_party/kernels/a.cu"}, "CUDAExtension"), "true");
  EXPECT_EQ(uses_cuda({"LICENSE", "csrc/a.cu"}, "CppExtension"), "true");
}

TEST(Checkout, FindsANameInSetupCfg) {
  EXPECT_EQ(extension_with("setup.cfg", "[metadata]\nversion = 1\nname = My_Ops\n").get("project.name"), "my-ops");
}

}  // namespace
}  // namespace torchmake
