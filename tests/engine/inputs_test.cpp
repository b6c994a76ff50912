// With real compilers. Each case changes something that an object was made from, in a way that Ninja does not see.
#include <gmock/gmock.h>

#include <fstream>
#include <thread>

#include "core/model/words.hpp"
#include "engine/command/ninja_file.hpp"
#include "engine/inputs/input_tracker.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

using testing::ElementsAre;

class TrackedBuild : public testing::Test {
 protected:
  TrackedBuild() {
    put("a.c", "#include <value.h>\n#if __has_include(<extra.h>)\n#endif\nint a = VALUE;\n");
    put("late/value.h", "#include \"inner.h\"\n");
    put("last/inner.h", "#define VALUE 1\n");
    put("flags", "-isystem late -isystem last");
  }

  void put(const std::string& name, std::string_view text) const { write_file(m_root / name, text); }
  Command command(const std::string& line) const { return {shell_words(line), m_environment, m_root}; }

  void compile(const std::function<void()>& meanwhile = [] {}) const {
    InputTracker tracker(m_root / "records", m_root);
    tracker.remove_outdated(BuildToolCall(command("make")), 1);
    const CompileInputs inputs = inputs_of(command("cc -Iearly @flags -c a.c -o a.o")).value();
    const auto requested_at = file_clock();
    ASSERT_TRUE(capture(inputs.call, std::chrono::minutes(1)).ok());
    meanwhile();
    tracker.record(inputs, requested_at);
  }

  /// As the next build judges it.
  bool is_outdated(const std::string& tool = "make") const {
    return InputTracker(m_root / "records", m_root).remove_outdated(BuildToolCall(command(tool)), 1) > 0;
  }

  TemporaryFolder m_folder;
  fs::path m_root = real_path(m_folder.path()) / "a b%41";
  Variables m_environment = {{"PATH", current_environment()["PATH"]}};
};

TEST_F(TrackedBuild, EachChangeRemovesTheObjectAndNothingElseDoes) {
  const std::vector<std::pair<std::string, std::string>> changes = {{"last/inner.h", "#define VALUE 2\n"},
                                                                    {"late/inner.h", "#define VALUE 3\n"},
                                                                    {"last/extra.h", ""},
                                                                    {"early/value.h", "#define VALUE 4\n"},
                                                                    {"flags", "-isystem late -isystem last -O1"}};
  for (const auto& [name, text] : changes) {
    compile();
    put("late/unrelated.h", name);
    put("last/value.h", name);
    m_environment["UNRELATED"] = name;
    fs::last_write_time(m_root / "a.o", fs::file_time_type::clock::now());
    EXPECT_FALSE(is_outdated()) << name;
    put(name, text);
    fs::last_write_time(m_root / name, fs::last_write_time(m_root / "a.c"));
    EXPECT_TRUE(is_outdated()) << name;
    EXPECT_FALSE(is_file(m_root / "a.o")) << name;
  }
}

TEST_F(TrackedBuild, AVariableOrAnotherCompilerOnPathCounts) {
  compile();
  m_environment["C_INCLUDE_PATH"] = "/nowhere";
  EXPECT_TRUE(is_outdated());
  compile();
  write_file(m_root / "bin/cc", "#!/bin/sh\n", true);
  m_environment["PATH"] = m_root / "bin";
  EXPECT_TRUE(is_outdated());
}

TEST_F(TrackedBuild, AnEditDuringTheCompileIsNotTakenForWhatWasCompiled) {
  compile([&] { put("last/inner.h", "#define VALUE 2\n"); });
  EXPECT_TRUE(is_outdated());
}

TEST_F(TrackedBuild, AnObjectThatEmbedsAFileIsAlwaysCompiledAgain) {
  put("last/inner.h", "#define VALUE 1\nasm(\".incbin \\\"flags\\\"\");\n");
  compile();
  EXPECT_TRUE(is_outdated());
}

TEST_F(TrackedBuild, ARecordThatAKillCutShortLeavesTheOthers) {
  compile();
  std::ofstream(m_root / "records" / text_hash(m_root.string()), std::ios::app) << "=\t 0\t 1";
  EXPECT_FALSE(is_outdated());
  put("last/inner.h", "#define VALUE 2\n");
  EXPECT_TRUE(is_outdated());
}

TEST_F(TrackedBuild, AnObjectWithoutARecordIsKeptOnlyIfItsInputsAreOlder) {
  put("build.ninja",
      "rule cc\n  command = cc -MMD -MF $out.d @flags -c $in -o $out\n  depfile = $out.d\n  deps = gcc\n"
      "build a.o: cc a.c\n");
  const auto compiles = [&] { return contains(capture(command("ninja"), std::chrono::minutes(1)).out, "a.c"); };
  ASSERT_TRUE(compiles());
  EXPECT_FALSE(is_outdated("ninja"));
  EXPECT_FALSE(compiles());
  fs::remove_all(m_root / "records");
  put("last/inner.h", "#define VALUE 2\n");
  EXPECT_FALSE(compiles());
  EXPECT_TRUE(is_outdated("ninja"));
  EXPECT_TRUE(compiles());
}

class NinjasObject : public TrackedBuild {
 protected:
  NinjasObject() {
    for (const char* toolkit : {"old", "new"})
      write_file(m_root / toolkit / "cc", std::string("#!/bin/sh\nexec cc -DBY=") + toolkit + " \"$@\"\n", true);
    fs::create_directory_symlink("chosen", m_root / "toolkit");
    fs::create_directory_symlink("old", m_root / "chosen");
    put("a.c", "int BY;\n");
    put("build.ninja",
        "rule cc\n  command = toolkit/cc -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc\nbuild a.o: "
        "cc a.c\n");
    let_the_clock_move();
  }

  static void let_the_clock_move() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }
  bool compiles() const { return contains(capture(command("ninja"), std::chrono::minutes(1)).out, "a.c"); }
};

TEST_F(NinjasObject, IsNotKeptIfALinkNowLeadsToAnotherCompiler) {
  ASSERT_TRUE(compiles());
  EXPECT_FALSE(is_outdated("ninja"));
  fs::remove_all(m_root / "records");
  let_the_clock_move();
  fs::remove(m_root / "chosen");
  fs::create_directory_symlink("new", m_root / "chosen");
  EXPECT_FALSE(compiles());
  EXPECT_TRUE(is_outdated("ninja"));
  EXPECT_TRUE(compiles());
}

TEST_F(NinjasObject, IsNotKeptIfAnotherCompilersObjectHasTakenItsPlace) {
  for (const int earlier_by : {0, 1}) {
    fs::remove(m_root / "a.o");
    ASSERT_TRUE(compiles());
    EXPECT_FALSE(is_outdated("ninja"));
    const auto made_at = fs::last_write_time(m_root / "a.o");
    let_the_clock_move();
    ASSERT_TRUE(capture(command("new/cc -c a.c -o a.o"), std::chrono::minutes(1)).ok());
    fs::last_write_time(m_root / "a.o", made_at - std::chrono::microseconds(earlier_by));
    EXPECT_FALSE(compiles()) << earlier_by;
    EXPECT_TRUE(is_outdated("ninja")) << earlier_by;
    EXPECT_TRUE(compiles()) << earlier_by;
  }
}

TEST_F(TrackedBuild, ALinkDependsOnItsArchivesButNotOnNinjasResponseFile) {
  put("libs/libvalue.a", "first");
  InputTracker tracker(m_root / "records", m_root);
  tracker.remove_outdated(BuildToolCall(command("make")), 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  put("program.rsp", "-Llibs -lvalue");
  put("program", "");
  tracker.record(link_inputs_of(command("cc @program.rsp -o program")).value(), file_clock());
  fs::remove(m_root / "program.rsp");
  EXPECT_FALSE(is_outdated());
  put("libs/libvalue.a", "other");
  put("build.ninja", "rule other\n  command = true\nbuild other: other\n");
  EXPECT_FALSE(is_outdated("ninja"));
  EXPECT_TRUE(is_outdated());
}

TEST_F(TrackedBuild, TheLauncherGoesBeforeWhatCompilesOrLinks) {
  put("rules.ninja", "rule odd\n  command = $\n    $from_env -c $in -o $out\nrule join\n  command = g++ $in -o $out\n");
  const std::string graph = "from_env = my-compiler\ninclude rules.ninja\nbuild a.o: odd a.c\nbuild a: join a.o\n";
  const auto launched = [&](const std::string& more) {
    put("build.ninja", graph + more);
    const LaunchedNinja ninja = with_launcher(BuildToolCall(command("ninja")), "/L", m_root / "copies").value();
    const Command listing{concatenated(ninja.command, {"-t", "commands"}), m_environment, m_root};
    return concatenated(split(capture(listing).out, "\n"), {ninja.launches_every_compile ? "all" : "some"});
  };
  const char* first = "/L my-compiler -c a.c -o a.o";
  const char* second = "/L g++ a.o -o a";
  EXPECT_THAT(launched("rule unused\n  command = true\n"), ElementsAre(first, second, "all"));
  EXPECT_THAT(launched("rule two\n  command = cd . && cc $in -o $out\nbuild b: two a\n"),
              ElementsAre(first, second, "cd . && /L cc a -o b", "some"));
  EXPECT_THAT(launched("rule pipe\n  command = cc -E $in | cat >$out\nbuild b: pipe a\n"),
              ElementsAre(first, second, "cc -E a | cat >b", "some"));
}

TEST(BuildToolCall, AJobCountIsLoweredButNeverRaised) {
  const auto limited = [](const std::string& line, const std::string& flags = "") {
    return join(BuildToolCall({split(line, " "), Variables{{"MAKEFLAGS", flags}}, "/"}).with_at_most_jobs(2), " ");
  };
  EXPECT_EQ(limited("ninja -v"), "ninja -j 2 -v");
  EXPECT_EQ(limited("ninja -vj8 all"), "ninja -j 2 -v all");
  EXPECT_EQ(limited("ninja -j 1"), "ninja -j 1");
  EXPECT_EQ(limited("make -j all"), "make -j 2 all");
  EXPECT_EQ(limited("make --jobs=9"), "make -j 2");
  EXPECT_EQ(limited("make all"), "make all");
  EXPECT_EQ(limited("make all", "-j9"), "make -j 2 all");
  EXPECT_EQ(limited("make all", "-j2 --jobserver-auth=3,4"), "make all");
}

}  // namespace
}  // namespace torchmake
