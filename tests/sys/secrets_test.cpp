#include "sys/secrets.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace torchmake {

TEST(Secrets, AreRemovedFromEachKindOfUrl) {
  for (const auto& [given, shown] : std::vector<std::pair<std::string, std::string>>{
           {"pip -i 'https://ada:p%40ss@example.org/simple' x", "pip -i 'https://example.org/simple' x"},
           {"git+https://ghp_abc@example.org/a.git@v1", "git+https://example.org/a.git@v1"},
           {"https://ada:p@ss@example.org/", "https://example.org/"},
           {"https://ada:ab/cd+e@example.org/simple", "https://example.org/simple"},
           {"redis://:pw@cache:6379 http://a:b@c/", "redis://cache:6379 http://c/"},
           {"http://cache/x|bearer-token=abc|read-only", "http://cache/x|bearer-token=****|read-only"},
           {"https://example.org/a.whl?X-Amz-Signature=12&v=1#sha256=0",
            "https://example.org/a.whl?X-Amz-Signature=****&v=1#sha256=0"},
           {"https://example.org/t/ab-0123456789abcdef/main", "https://example.org/t/****/main"},
           {"git+ssh://git:pw@example.org/a", "git+ssh://git@example.org/a"},
           {"\xff http://a:\xfe@b/\n", "\xff http://b/\n"}}) {
    EXPECT_EQ(without_credentials(given), shown);
  }
}

TEST(Secrets, LeaveOtherTextAlone) {
  for (const char* text :
       {"git+ssh://git@example.org/a.git@v1", "git+https://example.org:8443/a.git@v1", "git+http://[::1]:80/a@v1",
        "git+file:///a@b/c@v1", "see https://example.org or ada@example.org"})
    EXPECT_EQ(without_credentials(text), text);
  EXPECT_TRUE(is_secret_name("CI_JOB_TOKEN"));
  EXPECT_FALSE(is_secret_name("TOKENIZERS_PARALLELISM"));
}

TEST(Secrets, AreRemovedWhereverAStreamIsCut) {
  const std::string text = "from https://ada:pw@example.org/a\nto http://token@example.org";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    SecretFilter filter;
    std::string shown = filter.feed(text.substr(0, cut));
    shown += filter.feed(text.substr(cut));
    shown += filter.finish();
    EXPECT_EQ(shown, "from https://example.org/a\nto http://example.org");
  }
}

}  // namespace torchmake
