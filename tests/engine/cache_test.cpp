// Against the real ccache, distcc and compilers. Each case is one in which the tool alone gives a wrong object.
#include "engine/accelerate/cache.hpp"

#include <gmock/gmock.h>

#include "core/model/words.hpp"
#include "engine/accelerate/precompiled_header.hpp"
#include "engine/accelerate/speedups.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

class RealCcache : public testing::Test {
 protected:
  void SetUp() override {
    m_environment = {{"PATH", current_environment()["PATH"]},
                     {"CCACHE_DIR", m_folder.path() / "cache"},
                     // It would not cache what was written this second.
                     {"CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime"}};
    const auto ccache = find_program("ccache", m_environment);
    if (!ccache) GTEST_SKIP() << "there is no ccache";
    m_facts.set("ccache.path", ccache->string(), "PATH");
  }

  CompilerCache cache() const { return choose_cache({.state = m_folder.path()}, m_facts, m_environment); }
  void put(const std::string& name, std::string_view text) const { write_file(m_folder.path() / name, text); }

  bool can_cache(const std::string& line) const {
    return cache().can_cache(shell_words(line), parse_compile(shell_words(line), m_folder.path()));
  }

  CachedCall call(const std::string& line) const {
    return cache().call_for({shell_words(line), m_environment, m_folder.path()},
                            parse_compile(shell_words(line), m_folder.path()));
  }

  std::string hidden(const std::string& line) const {
    return read_file(call(line).variables["CCACHE_EXTRAFILES"]).value_or("");
  }

  std::string object_of(const std::string& line) const {
    auto [command, variables, is_sealed] = call(line);
    variables.erase("CCACHE_PREFIX");
    variables.insert(m_environment.begin(), m_environment.end());
    const Output output = capture({command, variables, m_folder.path()}, std::chrono::minutes(2));
    EXPECT_TRUE(output.ok()) << output.err;
    return read_file(m_folder.path() / "a.o").value_or("");
  }

  TemporaryFolder m_folder;
  Variables m_environment;
  Facts m_facts;
};

TEST_F(RealCcache, AnEditToWhatOnlyTheHostCompilesIsSeen) {
  if (!find_program("nvcc", m_environment)) GTEST_SKIP() << "there is no nvcc";
  put("a.cu", "#ifndef __CUDA_ARCH__\n#include \"host.h\"\n#endif\n");
  for (const std::string text : {"first answer", "other answer"}) {
    put("host.h", "const char* answer() { return \"" + text + "\"; }\n");
    EXPECT_TRUE(contains(object_of("nvcc -MD -MF a.d -c a.cu -o a.o"), text)) << text;
  }
}

TEST_F(RealCcache, NvccIsNotCachedWithoutItsDependencyFile) {
  EXPECT_TRUE(can_cache("nvcc --generate-dependencies-with-compile --dependency-output a.d -c a.cu -o a.o"));
  EXPECT_FALSE(can_cache("nvcc -c a.cu -o a.o"));
  EXPECT_FALSE(can_cache("nvcc @flags -c a.cu -o a.o"));
  m_environment["CCACHE_NODEPEND"] = "1";
  EXPECT_FALSE(can_cache("nvcc -MD -MF a.d -c a.cu -o a.o"));
  EXPECT_TRUE(can_cache("c++ -c a.cpp -o a.o"));
}

TEST_F(RealCcache, AnEditToAnEmbeddedFileIsSeen) {
  put("a.c", R"(asm(".section .rodata\n.incbin \"data\"\n.text");)");
  for (const char* text : {"first answer", "other answer"}) {
    put("data", text);
    EXPECT_TRUE(contains(object_of("cc -MD -MF a.d -c a.c -o a.o"), text)) << text;
  }
}

TEST_F(RealCcache, TheMachineAndTheCompilersVariablesAreInTheKey) {
  const Strings lines = {"c++ -c a.cpp -o a.o", "c++ -mcpu=native -c a.cpp -o a.o", "nvcc -c a.cu -o a.o",
                         "nvcc -arch native -c a.cu -o a.o"};
  const auto changed_by = [&](const auto& change) {
    Strings before;
    std::ranges::transform(lines, std::back_inserter(before), [&](const std::string& line) { return hidden(line); });
    change();
    std::string marks;
    for (std::size_t i = 0; i < lines.size(); ++i) marks += hidden(lines[i]) == before[i] ? '-' : 'x';
    return marks;
  };
  EXPECT_EQ(changed_by([&] { m_facts.set("gpu.0.capability", "8.6", ""); }), "-x-x");
  EXPECT_EQ(changed_by([&] { m_environment["NVCC_APPEND_FLAGS"] = "-G"; }), "xxxx");
  EXPECT_EQ(changed_by([&] { m_facts.set("cxx.version", "99", ""); }), "xxxx");
}

TEST_F(RealCcache, ACompileThatCannotBeSealedIsLookedUpByItsText) {
  put("a.c", "#include <value.h>\n");
  put("late/value.h", "const char* answer = \"first answer\";\n");
  EXPECT_TRUE(contains(object_of("cc -Iearly -Ilate -c a.c -o a.o"), "first answer"));
  put("early/value.h", "const char* answer = \"other answer\";\n");
  EXPECT_TRUE(contains(object_of("cc -Iearly -Ilate -c a.c -o a.o"), "other answer"));
}

TEST_F(RealCcache, PathsAreRelativeUnlessAnObjectWouldHideThem) {
  const fs::path& root = m_folder.path();
  const auto sent = [&](const std::string& flag) {
    const Strings words = {"nvcc", flag, "-I" + (root / "include").string(), "-MD", "-MF", "a.d", "-c", root / "a.cu",
                           "-o",   "a.o"};
    return choose_cache({.root = root, .state = root}, m_facts, m_environment)
        .call_for({words, m_environment, root / "build"}, parse_compile(words, root / "build"))
        .command;
  };
  EXPECT_THAT(sent("-O2"), testing::IsSupersetOf({"-I../include", "../a.cu"}));
  EXPECT_THAT(sent("-lineinfo"), testing::Contains((root / "a.cu").string()));
}

TEST_F(RealCcache, OneThatCannotReadItsSettingsIsNotUsed) {
  put("cache/ccache.conf", "hash_dir = perhaps\n");
  EXPECT_THAT(cache().command, testing::IsEmpty());
}

TEST(CompileHosts, DistccsOptionsStayWithTheirHost) {
  if (!find_program("distcc", current_environment())) GTEST_SKIP() << "there is no distcc";
  CompileHosts hosts = choose_hosts("127.0.0.1:1/3,lzo,127.0.0.1:2/5,down", current_environment());
  EXPECT_EQ(hosts.environment["DISTCC_HOSTS"], "127.0.0.1:1/3,lzo 127.0.0.1:2/5,down");
}

TEST(PrecompiledHeader, AnInputNamedThroughALinkIsWatched) {
  const TemporaryFolder top;
  const fs::path& root = top.path();
  write_file(root / "usr/include/value.h", "int value;\n");
  fs::create_directories(root / "usr/bin");
  fs::create_directory_symlink("usr/bin", root / "bin");
  PrecompiledHeader header(root / "header", "#include <value.h>\n", false);
  const auto like = parse_compile(shell_words("c++ -Ibin/../include -c a.cpp -o a.o"), root).value();
  const auto stamp = [](const Strings& inputs) { return std::to_string(std::ranges::count_if(inputs, is_file)); };
  header.finish_making(capture({header.start_making(like), {}, root}).ok(), root, stamp);
  EXPECT_TRUE(header.is_current(stamp));
  fs::remove(root / "usr/include/value.h");
  EXPECT_FALSE(header.is_current(stamp));
}

TEST(PrecompiledHeader, NoneForFlagsThatAreNotFollowedOrAreOneFiles) {
  const auto suits = [](const std::string& flags) {
    return suits_precompiled_header(
        parse_compile(shell_words("c++ -MD -MF a.d -c a.cpp -o a.o " + flags), "/").value());
  };
  EXPECT_TRUE(suits("-O2 -Iinclude -isystem other"));
  for (const char* flags : {"-fmodules-ts", "-iquote first", "-imacros settings.h", "-frandom-seed=a.cpp"})
    EXPECT_FALSE(suits(flags)) << flags;
}

}  // namespace
}  // namespace torchmake
