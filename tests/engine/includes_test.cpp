#include "engine/accelerate/includes.hpp"

#include <gmock/gmock.h>

#include "core/knowledge/rows.hpp"

namespace torchmake {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Includes : public testing::Test {
 protected:
  Includes() {
    put("ATen/ATen.h", "#pragma once\n#include <ATen/core/Tensor.h>\n#ifdef SMALL\nint small;\n#endif\n");
    put("ATen/core/Tensor.h", "#ifndef TENSOR_H\n#define TENSOR_H\n#include \"body.h\"\n#endif\n");
    put("ATen/core/body.h", "#pragma once\n#ifdef TORCH_ASSERT_NO_OPERATORS\n#error\n#endif\n");
  }

  void put(const std::string& name, std::string_view text) const { write_file(m_folder.path() / name, text); }

  /// The headers that may be precompiled for this source, or "nothing".
  Strings usable(std::string_view source, const std::string& flag = "-O2") const {
    put("a.cpp", source);
    SourceLibrary library(is_unread_macro);
    IncludeGraph graph(library, *parse_compile({"c++", "-I.", flag, "-c", "a.cpp", "-o", "a.o"}, m_folder.path()));
    const auto headers = graph.precompilable(m_folder.path() / "a.cpp");
    return headers ? header_names(*headers) : Strings{"nothing"};
  }

 private:
  TemporaryFolder m_folder;
};

TEST_F(Includes, AFileIsOfferedOnlyWhatItIncludes) {
  EXPECT_THAT(usable("#include <ATen/ATen.h>\n"), ElementsAre("ATen/core/Tensor.h", "ATen/ATen.h"));
  EXPECT_THAT(usable("  #  include \"ATen/core/Tensor.h\"\r\n"), ElementsAre("ATen/core/Tensor.h"));
  EXPECT_THAT(usable("/*\n#include <ATen/ATen.h>\n*/\n// #include <ATen/ATen.h>\n"), IsEmpty());
}

TEST_F(Includes, OnlyBranchesThatAreSureToBeTakenCount) {
  const char* source =
      "#ifndef AT_PER_OPERATOR\n#include <ATen/ATen.h>\n#else\n#include <ATen/core/Tensor.h>\n#endif\n";
  EXPECT_EQ(usable(source).size(), 2);
  EXPECT_THAT(usable(source, "-DAT_PER_OPERATOR"), ElementsAre("ATen/core/Tensor.h"));
  EXPECT_EQ(usable("#if !defined(USE_A) && !defined USE_B\n#include <ATen/ATen.h>\n#endif\n").size(), 2);
  for (const std::string condition :
       {"0", "VERSION > 2", "!defined(linux)", "defined(__APPLE__)", "!defined(_WIN32)", "!defined(A) && 0"})
    EXPECT_THAT(usable("#if " + condition + "\n#include <ATen/ATen.h>\n#endif\n"), IsEmpty()) << condition;
  EXPECT_THAT(usable("#if VERSION > 2\n#else\n#include <ATen/ATen.h>\n#endif\n"), IsEmpty());
}

TEST_F(Includes, NothingOfTheProjectsOwnMayComeFirst) {
  put("settings.h", "#define SMALL 1\n");
  for (const std::string lines :
       {"#define SMALL", "#define UNTESTED long", "#undef NDEBUG", "#pragma GCC target(\"avx2\")", "int f(int);",
        "namespace inner {", "#include \"settings.h\"", "#ifdef __linux__\n#include \"settings.h\"\n#endif",
        "#include SETTINGS", "#include <elsewhere.h>", "#ifdef TORCH_API\n#define LATE\n#endif"}) {
    EXPECT_THAT(usable(lines + "\n#include <ATen/ATen.h>\n"), IsEmpty()) << lines;
    EXPECT_EQ(usable("#include <ATen/ATen.h>\n" + lines + "\n").size(), 2) << lines;
  }
}

TEST_F(Includes, AnOpeningMayHoldWhatCannotTellTheDifference) {
  put("own.h", "// Why.\n#ifndef OWN_H\n#define OWN_H\n#include <ATen/ATen.h>\nint own();\n#endif\n");
  EXPECT_EQ(usable("#define TORCH_ASSERT_NO_OPERATORS\n#include <vector>\n\n#include \"own.h\"\n").size(), 2);
  EXPECT_THAT(usable("#include <vector> /*\n#include <ATen/ATen.h>\n*/\n"), IsEmpty());
}

TEST_F(Includes, AnEarlierHeaderThatChangesAllAfterItRulesThemOut) {
  for (const std::string line : {"#undef NDEBUG", "#define _GLIBCXX_DEBUG", "#pragma GCC optimize(\"Ofast\")"}) {
    put("ATen/settings.h", line + "\n");
    EXPECT_THAT(usable("#include \"ATen/settings.h\"\n#include <ATen/ATen.h>\n"), IsEmpty()) << line;
    EXPECT_EQ(usable("#include <ATen/ATen.h>\n#include \"ATen/settings.h\"\n").size(), 2) << line;
  }
  put("ATen/settings.h", "#ifndef _SETTINGS_H\n#define _SETTINGS_H\n#pragma omp simd\n#endif\n");
  EXPECT_EQ(usable("#include \"ATen/settings.h\"\n#include <ATen/ATen.h>\n").size(), 2);
}

TEST_F(Includes, AMacroIsSeenHoweverItsFileWasSaved) {
  for (const std::string start : {"\xEF\xBB\xBF#define SMALL\r\n", "/* why\n */ #define SMALL\n",
                                  "#ifdef A\n#elifndef B\n#define SMALL\n#endif\n"})
    EXPECT_THAT(usable(start + "#include <ATen/ATen.h>\n"), IsEmpty()) << start;
}

TEST(HeaderChoice, EveryListedHeaderHasABit) {
  constexpr std::string_view k_path = "data/build/precompile.toml";
  EXPECT_LE(read_row({k_path, embedded_text(k_path)}).list("headers").size(), 64);
}

TEST(HeaderChoice, ASetIsChosenOnlyWhereItRepays) {
  const auto weight = [](HeaderSet headers) { return std::int64_t{100} * std::popcount(headers); };
  EXPECT_THAT(choose_header_sets({0b11, 0b11, 0b11}, weight), IsEmpty());
  EXPECT_THAT(choose_header_sets({0b011, 0b011, 0b101, 0b101}, weight), ElementsAre(0b001));
  std::vector<HeaderSet> files(20, 0b1);
  files.insert(files.end(), 10, 0b111);
  EXPECT_THAT(choose_header_sets(files, weight), ElementsAre(0b111, 0b1));
}

}  // namespace
}  // namespace torchmake
