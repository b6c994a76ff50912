#include "core/model/words.hpp"

#include <gmock/gmock.h>

namespace torchmake {
namespace {

TEST(SimpleCommands, UndoesTheQuotingOfCMakeAndOfPython) {
  EXPECT_EQ(simple_commands(R"(: && c++ -DA=\"x\" "-Ia b" -Wl,-rpath,"\$ORIGIN" '-DB="y"' "" -o a\ b &&:)"),
            (std::vector<Strings>{
                {":"}, {"c++", R"(-DA="x")", "-Ia b", "-Wl,-rpath,$ORIGIN", R"(-DB="y")", "", "-o", "a b"}, {":"}}));
}

TEST(SimpleCommands, LeavesAloneWhatNeedsAShell) {
  for (const char* line : {"c++ `flags` a.cpp", "c++ \"$FLAGS\"", "c++ a.cpp > log", "a; b", "ld *.o"})
    EXPECT_EQ(simple_commands(line), std::nullopt) << line;
}

TEST(ShellWords, OnlyQuotesAndSpacesCount) {
  EXPECT_EQ(shell_words(" -DA=\"-O2 -g\"\r\n\t-DB=80;90 -DC=$ORIGIN"),
            (Strings{"-DA=-O2 -g", "-DB=80;90", "-DC=$ORIGIN"}));
  EXPECT_THAT(shell_words(""), testing::IsEmpty());
}

TEST(Words, NativeIsKnownInEachCompilersSpelling) {
  for (const char* flags : {"-march=native", "-mcpu=native+sve", "-Xcompiler=-O2,-mtune=native", "-arch native"})
    EXPECT_TRUE(names_this_machine(shell_words(flags))) << flags;
  EXPECT_FALSE(names_this_machine(shell_words("c++ -DMODE=native -c ATen/native/a.cpp")));
}

}  // namespace
}  // namespace torchmake
