#include "core/knowledge/processor.hpp"

#include <gtest/gtest.h>

namespace torchmake {

TEST(Processor, FeaturesBecomeFlags) {
  const Strings features = compiler_features({"fpu", "sse4_2", "avx2", "aes", "atomics"});
  EXPECT_EQ(processor_flags("x86_64", features), (Strings{"-march=x86-64", "-msse4.2", "-maes", "-mavx2"}));
  EXPECT_EQ(processor_flags("aarch64", features), Strings{"-march=armv8-a+lse+aes"});
  EXPECT_TRUE(processor_flags("riscv64", features).empty());
}

TEST(Processor, NativeIsReplacedWhereverACompilerWouldReadIt) {
  const auto rewritten = [](const char* command) {
    return join(without_native(split(command, "|"), {"-a", "-b"}), "|");
  };
  EXPECT_EQ(rewritten("c++|-march=native|-mtune=native|-c"), "c++|-a|-b|-mtune=generic|-c");
  EXPECT_EQ(rewritten("nvcc|-Xcompiler|-march=native"), "nvcc|-Xcompiler|-a,-b");
  EXPECT_EQ(rewritten("nvcc|-Xcompiler=-O3,-mcpu=native"), "nvcc|-Xcompiler=-O3,-a,-b");
  EXPECT_EQ(rewritten("nvcc|--compiler-options|'-march=native'"), "nvcc|--compiler-options|-a,-b");
  EXPECT_EQ(rewritten("c++|-DFLAGS=-march=native"), "c++|-DFLAGS=-march=native");
}

}  // namespace torchmake
