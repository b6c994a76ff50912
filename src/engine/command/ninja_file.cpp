#include "engine/command/ninja_file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

namespace torchmake {
namespace {

// Ninja is pointed at a copy of build.ninja, so that the original still works for the stock command.
constexpr const char* k_manifest_copy = "torchmake.ninja";

Strings with_manifest_copy(Strings command) {
  command.insert(command.begin() + 1, {"-f", k_manifest_copy});
  return command;
}

}  // namespace

bool builds_torch_extension(const Command& ninja) {
  const auto is_other_use = [](const std::string& word) {
    return word == "--version" || word.starts_with("-t") || word.starts_with("-f") || word.starts_with("-C");
  };
  return std::ranges::none_of(ninja.arguments, is_other_use) &&
         contains(read_file(ninja.folder / "build.ninja").value_or(""), "\ncxx = ");
}

Strings with_launcher(const Command& ninja, const fs::path& launcher) {
  std::string manifest = read_file(ninja.folder / "build.ninja").value_or("");
  // torch's own checks refuse a launcher in CXX or CC, so it goes into Ninja's file.
  const std::string word = replace_all(shell_quote(launcher.string()), "$", "$$");
  for (const char* tool : {"\ncxx = ", "\nnvcc = "})
    manifest = replace_all(manifest, tool, fmt::format("{}{} ", tool, word));
  write_file(ninja.folder / k_manifest_copy, manifest);
  return with_manifest_copy(ninja.arguments);
}

std::optional<std::string> reason_for_large_rebuild(const Command& ninja) {
  constexpr std::size_t k_large = 20;
  if (!is_file(ninja.folder / ".ninja_log")) return std::nullopt;
  // On CMake's own file a dry run ends at "Re-running CMake", so it runs on a copy.
  const bool makes_copy = !contains(ninja.arguments, k_manifest_copy);
  if (makes_copy) write_file(ninja.folder / k_manifest_copy, "include build.ninja\n");
  Strings command = makes_copy ? with_manifest_copy(ninja.arguments) : ninja.arguments;
  command.insert(command.begin() + 1, {"-n", "-d", "explain"});
  const Output output = capture({command, ninja.environment, ninja.folder}, std::chrono::seconds(60));
  if (makes_copy) fs::remove(ninja.folder / k_manifest_copy);

  static const LazyRE2 k_newer_input = {R"(older than most recent input (.+) \()"};
  std::map<std::string, std::size_t> steps_by_reason;
  std::size_t steps = 0;
  for (const auto& line : split(output.err, "\n")) {
    std::string input;
    if (!RE2::PartialMatch(line, *k_newer_input, &input) && !contains(line, "command line changed")) continue;
    ++steps_by_reason[input.empty() ? "their commands" : input];
    ++steps;
  }
  if (steps < k_large) return std::nullopt;
  const auto& [reason, count] =
      *std::ranges::max_element(steps_by_reason, {}, [](const auto& entry) { return entry.second; });
  return fmt::format("{} finished steps must run again, {} because {} changed", steps,
                     count == steps ? "all" : std::to_string(count), reason);
}

// CMakeCache.txt cannot answer this: a project may set its own launcher, and CMake before 3.17 ignores a launcher in
// the environment.
bool launches_every_compile(const fs::path& build) {
  const std::string manifest = read_file(build / "build.ninja").value_or("");
  // Before PyTorch 1.11, nvcc is called by scripts.
  static const LazyRE2 k_script = {R"(\.(?:cu|hip)\.o\.\w*\.?cmake)", RE2::Latin1};
  if (RE2::PartialMatch(manifest, *k_script)) return false;
  // CMake puts the launcher into the indented lines of a rule or, in later versions, of each statement that uses it.
  static const LazyRE2 k_compile = {R"((?m)^(?:rule|build .*:) ((?:CXX|CUDA|HIP)_COMPILER__\S*).*\n((?: .*\n)*))",
                                    RE2::Latin1};
  const std::string rules = read_file(build / "CMakeFiles/rules.ninja").value_or("");
  std::set<std::string> launching_rules;
  std::string rule;
  std::string variables;
  const auto names_launcher = [&] { return contains(variables, ".torchmake/bin/launch"); };
  for (re2::StringPiece rest(rules); RE2::FindAndConsume(&rest, *k_compile, &rule, &variables);) {
    if (names_launcher()) launching_rules.insert(rule);
  }
  for (re2::StringPiece rest(manifest); RE2::FindAndConsume(&rest, *k_compile, &rule, &variables);) {
    if (!names_launcher() && !launching_rules.contains(rule)) return false;
  }
  return true;
}

}  // namespace torchmake
