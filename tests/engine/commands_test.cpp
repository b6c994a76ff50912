#include <gmock/gmock.h>

#include "engine/accelerate/speedups.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {
namespace {

std::optional<CompileCommand> compile_of(const std::string& line) { return parse_compile(split(line, " "), "/build"); }

TEST(CompileCommand, NvccsDependencyFlagsAreSpelledAsCcacheKnowsThem) {
  const auto command =
      compile_of("nvcc --generate-dependencies-with-compile --dependency-output a.d -c a.cu -o a.o -O3");
  EXPECT_EQ(join(command->words(), " "), "nvcc -O3 -MD -MF a.d -c a.cu -o a.o");
}

TEST(CompileCommand, WhatIsNotOneCompileIsLeftAlone) {
  for (const char* line : {"c++ a.o -o a", "c++ -c a.cpp b.cpp -o a.o", "c++ @flags -c a.cpp -o a.o", "c++ -c a.cpp"})
    EXPECT_FALSE(compile_of(line)) << line;
  EXPECT_EQ(compile_of("c++ -D NAME=b.cpp -c ../a.cpp -o a.o")->path("../a.cpp"), "/a.cpp");
}

TEST(CompileCommand, NvccRunsNoMoreThreadsThanItHasTargets) {
  const std::string three = "nvcc -c a.cu -o a.o -gencode a -gencode=b -gencode c";
  EXPECT_EQ(nvcc_threads(*compile_of(three), 16), 1);
  EXPECT_EQ(nvcc_threads(*compile_of(three + " --threads 2"), 16), 2);
  EXPECT_EQ(nvcc_threads(*compile_of(three + " -t0"), 16), 3);
  EXPECT_EQ(nvcc_threads(*compile_of("nvcc -c a.cu -o a.o --threads=4 -gencode a"), 16), 1);
}

TEST(CompileCommand, CMakesHeaderIsReplacedByThoseItStandsFor) {
  const TemporaryFolder folder;
  const std::string header = folder.path() / "cmake_pch.hxx";
  write_file(header,
             "#pragma GCC system_header\n#ifdef __cplusplus\n#include \"/a b/pch.h\"\n#include <map>\n#endif\n");
  const Strings expanded = {"c++", "-include", "/a b/pch.h", "-include", "map", "-c"};
  EXPECT_EQ(without_cmake_pch({"c++", "-include", header, "-c"}), expanded);
  EXPECT_EQ(without_cmake_pch({"c++", "-Xclang", "-include-pch", "-Xclang", header + ".pch", "-Xclang", "-include",
                               "-Xclang", header, "-c"}),
            expanded);
  EXPECT_FALSE(without_cmake_pch({"c++", "-include", "own.h", "-c"}));
}

TEST(DependencyFile, EscapedNamesSurvive) {
  const auto file = DependencyFile::parse("a\\ b.o: a\\ b.cpp \\\n  $$x\\#.h\nphony.h:\n");
  EXPECT_EQ(file.inputs, (Strings{"a b.cpp", "$x#.h"}));
  EXPECT_EQ(DependencyFile::parse(file.text()).inputs, file.inputs);
  EXPECT_EQ(file.target, "a\\ b.o");
}

TEST(QuickLinker, OnlyForLargeLinksThatNameNoLinker) {
  Strings link(50, "part.o");
  EXPECT_TRUE(suits_fast_linker(link));
  EXPECT_FALSE(suits_fast_linker({"c++", "a.o", "-o", "a"}));
  for (const char* flag : {"-fuse-ld=gold", "-B/opt/bin", "-flto=auto", "-Wl,-Tscript"}) {
    link.back() = flag;
    EXPECT_FALSE(suits_fast_linker(link)) << flag;
  }
}

}  // namespace
}  // namespace torchmake
