#include <gtest/gtest.h>

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"
#include "core/model/text.hpp"

namespace torchmake {

TEST(Version, ComparesAtTheShorterPrecision) {
  EXPECT_FALSE(Version::parse("13.2") > Version::parse("13"));
  EXPECT_TRUE(Version::parse("1.10") > Version::parse("1.9.1"));
}

TEST(Version, ReadsTheLeadingNumbers) {
  EXPECT_EQ(Version::parse("v2.6.0a0+git12").value().text(), "2.6.0");
  for (const char* text : {"", "none", "-1", "99999999999999"}) EXPECT_FALSE(Version::parse(text)) << text;
}

TEST(Arch, ListsAreReadAsPeopleTypeThem) {
  EXPECT_EQ(arch_list(parse_archs("sm_120, 86;9.0A  8.6+ptx 100").value()), "8.6+PTX;9.0a;10.0;12.0");
  EXPECT_EQ(parse_archs("8.0 fast").error(), "fast");
  EXPECT_EQ(parse_archs("12").error(), "12");
}

TEST(Facts, FillKeepsWhatIsKnownAndEmptyIsUnknown) {
  Facts facts;
  facts.set("cuda.version", "12.4", "nvcc");
  facts.fill("cuda.version", "11.8", "a path");
  facts.set("cudnn.version", "", "a header");
  EXPECT_EQ(facts.get("cuda.version"), "12.4");
  EXPECT_FALSE(facts.has("cudnn.version"));
}

TEST(Text, ShellWordsStayText) { EXPECT_EQ(shell_join({"a.b", "it's $(x)", ""}), R"(a.b 'it'\''s $(x)' '')"); }

}  // namespace torchmake
