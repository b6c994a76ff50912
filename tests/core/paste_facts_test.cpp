#include "core/log/paste_facts.hpp"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "core/knowledge/rows.hpp"
#include "core/log/literals.hpp"
#include "core/log/tool_output.hpp"

namespace torchmake {
namespace {

/// Takes "key=value", where an empty value means unknown.
void expect_facts(std::string_view text, std::initializer_list<std::string> wanted) {
  const Facts facts = tool_output_facts(text);
  for (const auto& pair : wanted) {
    const std::string key = pair.substr(0, pair.find('='));
    EXPECT_EQ(key + "=" + facts.get(key).value_or(""), pair) << text.substr(0, 300);
  }
}

void expect_sound_pattern(const Row& row, bool needs_literal) {
  const RE2 pattern(row.text("match"));
  EXPECT_TRUE(pattern.ok() && RE2(row.text("unless")).ok()) << row.text("match");
  EXPECT_FALSE(contains(row.text("gives"), "$" + std::to_string(pattern.NumberOfCapturingGroups() + 1)))
      << row.text("match");
  EXPECT_FALSE(needs_literal && required_literals(row.text("match")).empty()) << row.text("match");
}

TEST(PasteFacts, PatternsCompileAndNeedNotBeTriedOnEveryLine) {
  for (const std::string list : {"used", "reported", "implied", "said", "probable"}) {
    for (const Row& row : embedded_rows("data/facts/text/" + list + ".toml"))
      expect_sound_pattern(row, list != "implied");
  }
}

TEST(PasteFacts, ReadsCMake) {
  expect_facts(R"(
    -- The CXX compiler identification is MSVC 19.39.33523.0
    -- The CUDA compiler identification is NVIDIA 12.8.93 with host compiler GNU 13.3.0
    --   System                : Windows
    --   TORCH_VERSION         : 2.7.0
    --   USE_CUDA              : ON
    --     CUDA version        : 12.8
    --     NVCC executable     : CUDA_NVCC_EXECUTABLE-NOTFOUND
    --     CUDA flags          : -gencode;arch=compute_86,code=sm_86;-gencode;arch=compute_90a,code=sm_90a)",
               {"cxx.id=msvc", "cxx.version=19.39.33523.0", "cuda.version=12.8.93", "nvcc.host.version=13.3.0",
                "os.name=windows", "env.USE_CUDA=1", "cuda.nvcc=", "build.archs=8.6;9.0a", "project.name=torch"});
}

TEST(PasteFacts, ReadsCollectEnv) {
  expect_facts(
      R"(
    PyTorch version: 2.4.1+cpu
    CUDA used to build PyTorch: None
    OS: Ubuntu 22.04.4 LTS (aarch64)
    GCC version: (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0
    Clang version: 14.0.0-1ubuntu1.1
    CMake version: Could not collect
    Libc version: glibc-2.35
    Python version: 3.10.12 (main, Jul 29 2024, 16:56:48) [GCC 11.4.0] (64-bit runtime)
    CUDA runtime version: 12.2.140
    GPU models and configuration:
    GPU 0: NVIDIA A30
    GPU 1: Tesla T4
    Nvidia driver version: 535.183.01)",
      {"torch.version=2.4.1+cpu", "torch.cuda=none", "os.distribution=ubuntu", "os.version=22.04", "os.packages=apt",
       "cpu.arch=aarch64", "cxx.version=11.4.0", "cmake.version=", "glibc.version=2.35", "python.version=3.10.12",
       "cuda.version=12.2.140", "gpu.count=2", "gpu.1.name=Tesla T4", "driver.version=535.183.01"});
  expect_facts("GPU models and configuration: No CUDA", {"gpu.0.name=", "gpu.count="});
}

TEST(PasteFacts, ReadsNvidiaSmiAndTakesItsCudaForTheDrivers) {
  expect_facts(R"(
    | NVIDIA-SMI 550.120                Driver Version: 550.120        CUDA Version: 12.4     |
    |   0  NVIDIA GeForce RTX 4070 Ti     Off |   00000000:01:00.0  On |                  N/A |
    |   1  NVIDIA GeForce RTX 30...     WDDM  |   00000000:02:00.0 Off |                  N/A |
    | 2 Tesla K40m On | 0000:03:00.0 Off | 0 |
    |    0   N/A  N/A      1480      G   /usr/lib/xorg/Xorg                            141MiB |)",
               {"driver.version=550.120", "driver.cuda=12.4", "cuda.version=", "gpu.count=3",
                "gpu.0.name=NVIDIA GeForce RTX 4070 Ti", "gpu.1.name=NVIDIA GeForce RTX", "gpu.2.name=Tesla K40m"});
}

TEST(PasteFacts, GivesEachCapabilityToItsOwnGpu) {
  const std::string query = R"(
    Device 0: "Tesla P4"
      CUDA Capability Major/Minor version number:    6.1
    Device 1: "Tesla T4"
      CUDA Capability Major/Minor version number:    7.5
  )";
  expect_facts(query, {"gpu.0.capability=6.1", "gpu.1.capability=7.5"});
  expect_facts(query + "GPU 0: NVIDIA L4", {"gpu.0.name=NVIDIA L4", "gpu.0.capability="});
}

TEST(PasteFacts, ReadsBanners) {
  expect_facts("c++ (GCC) 4.8.5 20150623 (Red Hat 4.8.5-44)", {"cxx.id=gcc", "cxx.version=4.8.5"});
  expect_facts("x86_64-conda-linux-gnu-cc (conda-forge gcc 13.3.0-1) 13.3.0", {"cxx.version=13.3.0"});
  expect_facts("Ubuntu clang version 14.0.0-1ubuntu1", {"cxx.id=clang", "cxx.version=14.0.0"});
  expect_facts("Apple clang version 15.0.0 (clang-1500.3.9.4)", {"cxx.id=apple-clang", "cxx.version=15.0.0"});
  expect_facts("GNU ld version 2.27-44.base.el7", {"linker.id=bfd", "linker.version=2.27"});
  expect_facts("GNU gold (GNU Binutils for Debian 2.40) 1.16", {"linker.id=gold", "linker.version=2.40"});
}

TEST(PasteFacts, ReadsPackageLists) {
  expect_facts("torch        2.2.2+cu118\ntorchvision  0.17.2", {"torch.version=2.2.2+cu118", "torch.cuda=11.8"});
  expect_facts("python  3.9.19  h955ad1f_1\npytorch  2.1.0  py3.9_cuda12.1_cudnn8.9.2_0  pytorch",
               {"python.version=3.9.19", "torch.version=2.1.0", "torch.cuda=12.1"});
}

TEST(PasteFacts, ReadsCommandsAndPaths) {
  expect_facts(
      "/usr/local/cuda-11.7/bin/nvcc -I/home/me/miniconda3/lib/python3.9/site-packages/torch/include -ccbin g++-9 "
      "-DTORCH_EXTENSION_NAME=_C -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_61,code=sm_61",
      {"cuda.version=11.7", "python.version=3.9", "python.environment=conda", "nvcc.host.version=9",
       "build.archs=6.1;7.5+PTX", "project.kind=extension", "os.name=linux", "os.shell=sh"});
  expect_facts(R"(PS D:\work> pip install .
                  File "D:\Temp\pip-install-ab12\flash_attn\setup.py", line 9)",
               {"os.name=windows", "os.shell=powershell", "project.name=flash-attn"});
  expect_facts("/Users/me/a.cpp:1:1: error: x\n/usr/include/stdio.h:3:1: note: y",
               {"os.name=macos", "os.packages=brew"});
  expect_facts("export USE_NCCL=off CMAKE_PREFIX_PATH=$CONDA_PREFIX HF_TOKEN=x TORCH_CUDA_ARCH_LIST=\"7.5 8.6\"",
               {"env.USE_NCCL=0", "env.CMAKE_PREFIX_PATH=", "env.HF_TOKEN=", "env.TORCH_CUDA_ARCH_LIST=7.5 8.6"});
}

TEST(PasteFacts, WhatTheBuildUsedOutranksTheRestInAnyOrder) {
  const std::string used = "-- The CXX compiler identification is Clang 17.0.6\n";
  const std::string others = "gcc (GCC) 13.2.0\nIn file included from /usr/include/c++/12/vector:60:\n";
  expect_facts(used + others, {"cxx.id=clang", "cxx.version=17.0.6"});
  expect_facts(others + used, {"cxx.id=clang", "cxx.version=17.0.6"});
  expect_facts(others + "--   C++ compiler id       : Clang", {"cxx.id=clang", "cxx.version="});
}

TEST(PasteFacts, ARequirementIsNoFact) {
  const Facts facts = tool_output_facts(R"(
    CMake 3.18 or higher is required.
    cmake version 3.27 or newer is needed
    PyTorch requires CUDA 11.0 or above.
    CUDA >= 12.1
    Python 3.9 or later is required
    torch==2.1.0
    Collecting torch==2.1.0
    error: #error -- unsupported GNU version! gcc versions later than 12 are not supported!
    Suppress this warning with -DUSE_CUDA=OFF.
    The minimum cuda capability supported by this library is 3.7.
    nvcc fatal   : Unsupported gpu architecture 'compute_89')");
  EXPECT_THAT(facts.all(), testing::IsEmpty());
  expect_facts(R"(-- Found CUDA: /opt/cuda (found suitable version "12.2", minimum required is "11.0"))",
               {"cuda.version=12.2"});
}

TEST(PasteFacts, PassesOverWhatNoMachineHas) {
  expect_facts("GPU 99: Tesla T4\nGPU 100: Tesla T4\nexport CC=gcc CXX=" + std::string(5000, 'x'),
               {"gpu.99.name=Tesla T4", "gpu.100.name=", "env.CC=gcc", "env.CXX="});
}

TEST(PasteFacts, TheFailedCommandIsReadHoweverLongTheLog) {
  std::string log;
  for (int i = 0; i < 2000; ++i) log += "[1/2000] nvcc -gencode arch=compute_80,code=sm_80 -c a.cu\n";
  log += "FAILED: b.o\nnvcc -gencode arch=compute_53,code=sm_53 -DPAD=" + std::string(3000, 'x');
  expect_facts(log, {"build.archs=5.3"});
}

}  // namespace
}  // namespace torchmake
