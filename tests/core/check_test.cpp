#include "core/check/check.hpp"

#include <gmock/gmock.h>

#include "core/given.hpp"

namespace torchmake {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

Strings ids_found(const Facts& facts) {
  Strings ids;
  for (const auto& finding : check_facts(builtin_problems(), facts).findings) ids.push_back(finding.id);
  return ids;
}

Facts with_new_gcc(Facts facts) {
  facts.fill(given({{"cuda.version", "12.4"}, {"nvcc.host.id", "gcc"}, {"nvcc.host.version", "14.2"}}));
  return facts;
}

TEST(Check, CitesTheFactsThatItUsed) {
  const auto findings = check_facts(builtin_problems(), with_new_gcc({})).findings;
  ASSERT_THAT(findings, ElementsAre(Field(&Finding::id, "gcc-too-new-for-nvcc")));
  EXPECT_THAT(findings[0].evidence,
              Contains(Field(&Evidence::text, "cuda.gcc_max = 13 (the table's row for CUDA 12.4)")));
}

TEST(Check, ATrialOutranksThePrediction) {
  EXPECT_THAT(ids_found(with_new_gcc(given({{"trial.nvcc-preprocess", "passed"}}))), IsEmpty());
}

TEST(Check, AFailedTrialIsBlamedOnOneProblem) {
  const auto blamed = [](const char* output) {
    return ids_found(given({{"trial.nvcc-preprocess", "failed"}, {"trial.nvcc-preprocess.output", output}}));
  };
  EXPECT_THAT(blamed("#error -- unsupported GNU version! gcc versions later than 13 are not supported!"),
              ElementsAre("gcc-too-new-for-nvcc"));
  EXPECT_THAT(blamed("something that nobody has seen"), ElementsAre("nvcc-cannot-use-host"));
}

TEST(Check, NoCudaRuleTouchesABuildWithoutCuda) {
  for (const auto& [key, value] : {std::pair("env.USE_CUDA", "OFF"), std::pair("project.cuda", "false")}) {
    const Facts facts = with_new_gcc(
        given({{key, value}, {"gpu.0.capability", "2.1"}, {"driver.version", "580.1"}, {"torch.cuda", "13.0"}}));
    const Verdict verdict = check_facts(builtin_problems(), facts);
    EXPECT_THAT(verdict.findings, IsEmpty());
    EXPECT_THAT(verdict.unjudged, Not(Contains(Field(&Unjudged::family, "driver"))));
  }
}

TEST(Check, ACpuTorchBesideAGpuHidesWhatFollowsFromIt) {
  const Facts facts = given({{"project.kind", "extension"}, {"torch.cuda", "none"}, {"gpu.0.capability", "8.6"}});
  EXPECT_THAT(ids_found(with_new_gcc(facts)), ElementsAre("cpu-torch-beside-gpu"));
}

TEST(Check, PutsErrorsFirstAndCausesBeforeTheirConsequences) {
  const Facts facts = given({{"project.kind", "pytorch"},
                             {"torch.version", "2.9.0"},
                             {"build.archs", "3.5"},
                             {"checkout.submodules_moved", "1"}});
  EXPECT_THAT(ids_found(with_new_gcc(facts)),
              ElementsAre("arch-dropped-by-toolkit", "gcc-too-new-for-nvcc", "submodules-at-other-commits"));
}

TEST(Check, SaysWhatWouldSettleAnOpenQuestion) {
  const auto missing = [](const Facts& facts) {
    for (const auto& open : check_facts(builtin_problems(), facts).unjudged) {
      if (open.id == "toolkit-too-new-for-torch") return join(open.missing, " ");
    }
    return std::string("judged");
  };
  EXPECT_EQ(missing(given({{"project.kind", "pytorch"}})), "cuda.version torch.version");
  EXPECT_EQ(missing(given({{"project.kind", "pytorch"}, {"cuda.version", "13.0"}, {"torch.version", "2.10"}})),
            "judged");
  EXPECT_EQ(missing(given({{"project.kind", "pytorch"}, {"cuda.version", "13.0"}, {"torch.version", "9.0"}})),
            "torch.cuda_max");
}

TEST(Check, JudgesReleasesPastTheTablesByWhatTheySay) {
  const Facts facts = given({{"project.kind", "pytorch"},
                             {"torch.version", "9.0"},
                             {"torch.cuda_min", "99.1"},
                             {"cuda.version", "99.0"},
                             {"cuda.arch_min", "9.0"},
                             {"gpu.0.name", "A100"}});
  EXPECT_THAT(ids_found(facts), ElementsAre("gpu-too-old-for-toolkit", "toolkit-too-old-for-torch",
                                            "toolkit-newer-than-tables", "torch-newer-than-tables"));
}

TEST(Check, AgreesWithEveryExampleThatHasNoLog) {
  for (const auto& problem : read_builtin_problems(Examples::kept)) {
    for (const auto& example : problem.examples) {
      if (!example.log.empty()) continue;
      EXPECT_EQ(std::ranges::count(ids_found(example.facts), problem.id), example.found ? 1 : 0) << problem.id;
    }
  }
}

}  // namespace
}  // namespace torchmake
