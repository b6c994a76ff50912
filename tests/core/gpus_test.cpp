#include "core/knowledge/gpus.hpp"

#include <gmock/gmock.h>

#include "core/model/error.hpp"

namespace torchmake {
namespace {

std::string codes_of(std::string_view name) {
  Strings codes;
  for (const auto& model : identify_gpu(name)) codes.push_back(model.capability + model.target);
  return join(codes, " ");
}

void expect_codes(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [codes, names] : cases) {
    for (const auto& name : split(names, "|")) EXPECT_EQ(codes_of(name), codes) << name;
  }
}

Arch capability(const char* text) { return Arch::parse(text).value(); }

TEST(GpuCode, RunsOnlyWhereNvidiaSays) {
  EXPECT_TRUE(cubin_runs_on(capability("8.6"), capability("8.9")));
  EXPECT_FALSE(cubin_runs_on(capability("10.0"), capability("12.0")));
  EXPECT_TRUE(ptx_runs_on(capability("10.0"), capability("12.0")));
  EXPECT_FALSE(ptx_runs_on(capability("10.0a"), capability("10.3")));
  EXPECT_TRUE(cubin_runs_on(capability("10.0f"), capability("10.3")));
}

TEST(GpuCode, OfAJetsonIsApartFromThatOfOtherGpus) {
  EXPECT_TRUE(cubin_runs_on(capability("8.7"), capability("8.7")));
  EXPECT_FALSE(cubin_runs_on(capability("8.7"), capability("8.9"), "13.2"));
  EXPECT_FALSE(cubin_runs_on(capability("8.0"), capability("8.7")));
  EXPECT_FALSE(cubin_runs_on(capability("8.0"), capability("8.7"), "13.0"));
  EXPECT_TRUE(cubin_runs_on(capability("8.0"), capability("8.7"), "13.2"));
  EXPECT_FALSE(cubin_runs_on(capability("5.0"), capability("5.3"), "13.2"));
  EXPECT_TRUE(ptx_runs_on(capability("8.0"), capability("8.7")));
}

TEST(IdentifyGpu, KnowsTheProductsOfEachCapability) {
  expect_codes({
      {"2.0", "GTX 465|GTX 480|GTX 570|GTX 590|Tesla C2075|Tesla M2070"},
      {"2.1", "GTX 460|GTX 550 Ti|GTX 560 Ti|GT 430|GT 620|GeForce 820M|GTX 670M|GTX 675M"},
      {"3.0",
       "GTX 650|GTX 690|GTX 760|GTX 770|GT 740|GT 650M|GTX 650M|GT 750M|750M|Quadro K600|K2000|K4000|Quadro "
       "K4200|K5000|Tesla K10|GTX 670MX|GTX 675MX"},
      {"3.5", "GTX 780|GTX 780 Ti|GTX TITAN|GTX TITAN Black|GT 720|Tesla K20Xm|Tesla K40c|K5200|K6000|910M|920M"},
      {"3.7", "Tesla K80"},
      {"5.0",
       "GTX 750|GTX 750 Ti|GTX 850M|GTX 950M|GTX 960M|830M|940M|940MX|920MX|MX110|GeForce MX130|Quadro "
       "K620|K1200|K2200|Quadro M2000M"},
      {"5.2", "GTX 950|GTX 980 Ti|GTX 965M|980M|GeForce GTX TITAN X|Tesla M40|M60|Quadro M2000"},
      {"6.0", "Tesla P100-PCIE-16GB|Quadro GP100"},
      {"6.1",
       "GTX 1050|GTX 1080 Ti|GT 1030|TITAN X (Pascal)|TITAN Xp|MX150|MX350|Tesla P4|P40|Quadro P620|Quadro P5000"},
      {"7.0", "Tesla V100S-PCIE-32GB|TITAN V"},
      {"7.5", "GTX 1650|GTX 1660 SUPER|RTX 2060|RTX 2080 Ti|MX450|MX550|Tesla T4|T400|T2000|Quadro RTX 6000|TITAN RTX"},
      {"8.0", "NVIDIA A100-SXM4-80GB|A30|A800"},
      {"8.6", "RTX 3050 Ti Laptop GPU|RTX 3090|RTX A2000|RTX A6000|MX570|A2|A10G|A16|A40|RTX 2050"},
      {"8.9", "RTX 4090|RTX 6000 Ada Generation|RTX 4000 SFF Ada Generation|L4|L40|L40S"},
      {"9.0", "NVIDIA H100 80GB HBM3|H200|GH200 480GB|H20"},
      {"10.0", "B200|GB200"},
      {"10.3", "B300|GB300"},
      {"10.7", "Rubin"},
      {"12.0", "RTX 5090|RTX 5060 Ti|RTX PRO 6000 Blackwell Server Edition"},
      {"12.1", "NVIDIA GB10|DGX Spark"},
      {"5.3", "Jetson Nano|Jetson TX1"},
      {"6.2", "Jetson TX2"},
      {"7.2", "Jetson AGX Xavier|Xavier NX"},
      {"8.7", "Jetson Orin|Jetson Orin Nano|Jetson Nano Orin|Orin (nvgpu)"},
      {"11.0", "Jetson AGX Thor"},
      {"gfx1100", "AMD Radeon RX 7900 XTX|GFX1100"},
      {"gfx1031", "Navi 22 [Radeon RX 6700/6700 XT/6750 XT / 6800M/6850M XT]"},
      {"gfx942", "AMD Instinct MI300X"},
  });
}

TEST(IdentifyGpu, ReadsNamesAsPeopleTypeThem) {
  expect_codes(
      {{"6.1",
        "gtx1080ti|1080 Ti|GeForceGTX1080|nvidia-geforce-gtx-1080|sm_61|6.1|6,1|61|CC 6.1|compute capability 6.1"},
       {"8.6", "rtxa6000|3090|GPU 0: NVIDIA GeForce RTX 3090 (UUID: GPU-a100b200-4090-1080-a40d-000000000000)"},
       {"3.0", "quadrok4200"},
       {"19.0", "19.0"}});
}

TEST(IdentifyGpu, BelievesIdsBeforeChipsAndChipsBeforeNames) {
  expect_codes(
      {{"3.5",
        "01:00.0 VGA compatible controller: NVIDIA Corporation GK208B [GeForce GT 730] (rev a1)|GT 730 10de:1287"},
       {"2.1", "GF108 [GeForce GT 730]|GeForce GT 730 [10de:0f02]"},
       {"12.0", "NVIDIA Corporation Device 2b85 (rev a1)|GB202 [GeForce RTX 5090]"}});
}

TEST(IdentifyGpu, GivesTheChoicesOrNothing) {
  expect_codes({{"2.1 3.0 3.5", "GT 730|GT 640|GT 630"},
                {"2.1 3.5", "GT 710"},
                {"3.0 5.0", "GTX 860M"},
                {"5.2 6.1", "Titan X"},
                {"7.5 8.6 8.9 12.0", "RTX 6000"},
                {"8.0 8.6", "Ampere"},
                {"", "Apple M4|Intel Arc A40|Radeon 820M|RTX 9090|GeForce|4.0|6.5"}});
  EXPECT_THAT([] { resolve_gpu("GT 710"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("2.1 (Fermi), 3.5 (Kepler)")));
}

TEST(ResolveArchs, TakesNumbersNamesAndProducts) {
  EXPECT_EQ(arch_list(resolve_archs("Kepler+Tesla ampere+ptx")), "3.7;8.0+PTX;8.6+PTX");
  EXPECT_EQ(arch_list(resolve_archs("Ampere", ArchParser::source)), "8.0;8.6");
  EXPECT_EQ(arch_list(resolve_archs("Ampere", ArchParser::extension)), "8.0;8.6+PTX");
  EXPECT_EQ(arch_list(resolve_archs("Blackwell", ArchParser::extension, "Ada=8.9+PTX Blackwell=10.0+PTX")), "10.0+PTX");
  EXPECT_EQ(without_gpu_names("Hopper, RTX 4090"), "Hopper;8.9");
  EXPECT_EQ(arch_list(resolve_archs("RTX 4090, A100; sm_90a")), "8.0;8.9;9.0a");
  EXPECT_THROW(resolve_archs("8.6;Voodoo"), InputError);
  EXPECT_THROW(resolve_archs("gfx1100"), InputError);
}

}  // namespace
}  // namespace torchmake
