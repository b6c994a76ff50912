#include "core/knowledge/derive.hpp"

#include <gmock/gmock.h>

#include "core/given.hpp"
#include "core/knowledge/tables.hpp"

namespace torchmake {
namespace {

/// The values of the keys, with "-" for an unknown fact.
std::string derived(const Facts& facts, std::string_view keys) {
  const Facts all = derive_facts(facts);
  Strings values;
  for (const auto& key : split(keys, " ")) values.push_back(all.get(key).value_or("-"));
  return join(values, " ");
}

TEST(Derive, SeveralGpusGiveTheTightestLimits) {
  EXPECT_EQ(
      derived(given({{"gpu.0.name", "RTX 3090"}, {"gpu.1.name", "GTX 1080"}}),
              "gpu.capability gpu.capability_max gpu.name gpu.cuda_min gpu.cuda_max gpu.driver_max gpu.wheel_tag"),
      "6.1 8.6 GTX 1080 11.1 12.9 580 cu126");
}

TEST(Derive, AnAmbiguousNameGivesNoCapability) {
  EXPECT_EQ(derived(given({{"gpu.0.name", "GT 730"}}), "gpu.capability gpu.name"), "- GT 730");
  EXPECT_EQ(derived(given({{"gpu.0.name", "GT 730"}, {"gpu.0.pci", "10de:1287"}}), "gpu.capability"), "3.5");
}

TEST(Derive, WhatWasObservedOutranksTheTable) {
  EXPECT_EQ(
      derived(given({{"cuda.version", "12.4.131"}, {"cuda.gcc_max", "99"}}), "cuda.gcc_max cuda.arch_min cuda.tag"),
      "99 5.0 cu124");
}

TEST(Derive, NothingIsGuessedPastOrBetweenRows) {
  EXPECT_EQ(derived(given({{"cuda.version", "99.0"}, {"torch.version", "9.0"}, {"driver.version", "999.1"}}),
                    "cuda.gcc_max cuda.arch_min torch.python_min driver.cuda cuda.past_tables"),
            "- - - - " + tables().cuda.back().text("version"));
  EXPECT_EQ(derived(given({{"cuda.version", "12"}}), "cuda.gcc_max cuda.major cuda.past_tables"), "- 12 -");
}

TEST(Derive, DriversAreNumberedByTheirSystem) {
  EXPECT_EQ(derived(given({{"driver.version", "435.21"}, {"cuda.version", "12.1"}}), "driver.cuda cuda.driver_min"),
            "10.1 525.60.13");
  EXPECT_EQ(derived(given({{"os.wsl", "true"}, {"cuda.version", "12.1"}}), "cuda.driver_min"), "527.41");
}

TEST(Derive, CudnnsOldestGpuDependsOnTheToolkit) {
  EXPECT_EQ(derived(given({{"cudnn.version", "8.0.5"}, {"cuda.version", "10.2"}}), "cudnn.arch_min"), "3.0");
  EXPECT_EQ(derived(given({{"cudnn.version", "8.0.5"}, {"cuda.version", "11.1"}}), "cudnn.arch_min"), "3.5");
  EXPECT_EQ(derived(given({{"cudnn.version", "9"}}), "cudnn.arch_min"), "5.0");
  EXPECT_EQ(derived(given({{"cudnn.version", "9.11.0"}}), "cudnn.arch_min"), "7.5");
}

TEST(Derive, AnExtensionIsFreeOfPyTorchsOwnLimits) {
  const auto* keys = "torch.cuda_max torch.cmake_min torch.vision torch.cxx_standard";
  EXPECT_EQ(derived(given({{"torch.version", "2.6.0a0+git1"}}), keys), "12 3.18 0.21 17");
  EXPECT_EQ(derived(given({{"torch.version", "2.6.0"}, {"project.kind", "extension"}}), keys), "- - 0.21 17");
}

TEST(Derive, TheTwoArchitectureParsersDiffer) {
  const auto rejected = [](const char* kind, const char* list) {
    return derived(given({{"project.kind", kind}, {"env.TORCH_CUDA_ARCH_LIST", list}}), "build.arch_rejected");
  };
  EXPECT_EQ(rejected("pytorch", "Common") + rejected("extension", "Common"), "noneCommon");
  EXPECT_EQ(rejected("pytorch", "native") + rejected("extension", "native"), "nativenone");
  EXPECT_EQ(rejected("pytorch", "7.5 86") + rejected("extension", "7.5;8.6+ptx"), "868.6+ptx");
}

TEST(Tables, AreInOrderAndMarkOnlyTheirOwnColumns) {
  for (const Rows* rows : {&tables().cuda, &tables().torch, &tables().cudnn, &tables().nccl, &tables().jetpack}) {
    for (std::size_t i = 0; i < rows->size(); ++i) {
      const Row& row = rows->at(i);
      EXPECT_TRUE(i == 0 || std::is_lt(compare_versions(rows->at(i - 1).text("version"), row.text("version"))));
      for (const auto& column : row.list("unverified")) EXPECT_TRUE(row.has(column)) << row.text("version") << column;
      for (const auto& cuda : row.list("cuda_wheels")) EXPECT_NE(release_row(tables().cuda, cuda), nullptr) << cuda;
    }
  }
}

}  // namespace
}  // namespace torchmake
