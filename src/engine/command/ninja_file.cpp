#include "engine/command/ninja_file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/knowledge/name_set.hpp"
#include "core/model/words.hpp"
#include "core/report/json.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {
namespace {

/// The lines of a Ninja file. A line that ends in "$" is joined to the next.
Strings manifest_lines(const std::string& text) {
  Strings lines;
  bool continues = false;
  for (const auto& line : split(text, "\r\n")) {
    if (continues) lines.back().append(line, std::min(line.find_first_not_of(' '), line.size()));
    if (!continues && trim(line).starts_with('#')) continue;
    if (!continues) lines.push_back(line);
    continues = (line.size() - 1 - line.find_last_not_of('$')) % 2 == 1;
    if (continues) lines.back().pop_back();
  }
  return lines;
}

bool runs_compiler(const Strings& words) {
  static const NameSet k_compilers("data/build/inputs.toml", "compilers");
  // The launcher starts a program, so it cannot stand before an assignment.
  if (words.empty() || contains(words.front(), "=")) return false;
  const auto is_source = [](const std::string& word) { return language_of_file(word) != Language::other; };
  return k_compilers.contains(fs::path(without_launchers(words).front()).filename()) ||
         (contains(words, "-c") && contains(words, "-o") && std::ranges::any_of(words, is_source));
}

/// Copies a Ninja file and those that it includes, and adds the launcher.
class ManifestCopier {
 public:
  ManifestCopier(const BuildToolCall& ninja, const fs::path& launcher, fs::path copies,
                 std::set<std::string> used_rules)
      : m_ninja(ninja),
        m_launcher(replace_all(shell_quote(launcher.string()), "$", "$$") + " "),
        m_copies(std::move(copies)),
        m_used_rules(std::move(used_rules)) {}

  fs::path copy(const std::string& name) {
    static const LazyRE2 k_rule = {R"(rule +(\S+) *)", RE2::Latin1};
    static const LazyRE2 k_command = {R"( +command *= *(.*))", RE2::Latin1};
    static const LazyRE2 k_include = {R"((include|subninja) +((?:[^$]|\$[ :])+?) *)", RE2::Latin1};
    std::string text;
    std::string rule;
    for (std::string line : manifest_lines(read_file(m_ninja.folder / name).value_or(""))) {
      std::string keyword;
      std::string value;
      if (!line.starts_with(' ')) {
        rule.clear();
        RE2::FullMatch(line, *k_rule, &rule);
        if (RE2::FullMatch(line, *k_include, &keyword, &value))
          line = keyword + " " + ninja_escaped(copy(replace_all(value, "$", "")).string());
      } else if (RE2::FullMatch(line, *k_command, &value)) {
        // A build statement may replace its rule's command.
        m_has_own_commands = m_has_own_commands || rule.empty();
        if (m_used_rules.contains(rule)) line = "  command = " + launched(rule, value);
      }
      text.append(line).push_back('\n');
    }
    fs::path file = m_copies / (text_hash((m_ninja.folder / name).string()) + ".ninja");
    write_file(file, text);
    return file;
  }

  bool has_changed() const { return m_has_changed; }
  bool launches_all() const { return !m_has_own_commands && m_whole_rules == m_used_rules; }

 private:
  /// A command may have several parts with && between them. A part gets the launcher if it always runs a compiler.
  std::string launched(const std::string& rule, const std::string& command) {
    Strings parts = split(replace_all(command, "&&", "\n"), "\n");
    const Json steps =
        Json::parse(capture(m_ninja.query({"-t", "compdb", rule}), std::chrono::minutes(1)).out, nullptr, false);
    if (!steps.is_array() || steps.empty()) return command;
    std::vector<bool> compiles(parts.size(), true);
    for (const auto& step : steps) {
      const auto commands = simple_commands(step.value("command", ""));
      if (!commands || commands->size() != parts.size()) return command;
      for (std::size_t i = 0; i < parts.size(); ++i) {
        // A program that compiles in one rule also links in a later one.
        const Strings& words = (*commands)[i];
        if (runs_compiler(words)) m_compilers.insert(words.front());
        compiles[i] =
            compiles[i] && (runs_compiler(words) || (contains(words, "-o") && m_compilers.contains(words[0])));
      }
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (compiles[i]) parts[i].insert(std::min(parts[i].find_first_not_of(' '), parts[i].size()), m_launcher);
    }
    m_has_changed = m_has_changed || contains(compiles, true);
    if (!contains(compiles, false)) m_whole_rules.insert(rule);
    return join(parts, "&&");
  }

  const BuildToolCall& m_ninja;
  std::string m_launcher;
  fs::path m_copies;
  std::set<std::string> m_used_rules;
  std::set<std::string> m_whole_rules;  ///< Those whose every part has the launcher.
  std::set<std::string> m_compilers;
  bool m_has_changed = false;
  bool m_has_own_commands = false;
};

}  // namespace

std::map<std::string, std::string> rules_by_output(const BuildToolCall& ninja) {
  std::map<std::string, std::string> rules;
  for (const auto& line : split(capture(ninja.query({"-t", "targets", "all"}), std::chrono::minutes(1)).out, "\n")) {
    if (const auto at = line.rfind(": "); at != std::string::npos) rules[line.substr(0, at)] = line.substr(at + 2);
  }
  return rules;
}

std::string ninja_escaped(std::string_view path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), " ", "$ "), ":", "$:");
}

std::optional<LaunchedNinja> with_launcher(const BuildToolCall& ninja, const fs::path& launcher,
                                           const fs::path& copies) {
  if (is_file(ninja.folder / "CMakeCache.txt")) return std::nullopt;
  auto rules = rules_by_output(ninja);
  // Ninja would not notice that the original of a copy is due to be generated again.
  if (rules.contains(ninja.manifest)) {
    if (!capture(ninja.query({"-j1", ninja.manifest}), std::chrono::minutes(30)).ok()) return std::nullopt;
    rules = rules_by_output(ninja);
  }
  std::set<std::string> used;
  for (const auto& [output, rule] : rules) {
    if (rule != "phony") used.insert(rule);
  }
  if (used.empty()) return std::nullopt;
  ManifestCopier copier(ninja, launcher, copies, std::move(used));
  const fs::path copy = copier.copy(ninja.manifest);
  if (!copier.has_changed()) return std::nullopt;
  return LaunchedNinja{ninja.with_manifest(copy), copier.launches_all()};
}

std::optional<std::string> reason_for_large_rebuild(const BuildToolCall& ninja, const fs::path& scratch) {
  if (!is_file(ninja.folder / ".ninja_log")) return std::nullopt;
  // On CMake's own file a dry run ends at "Re-running CMake", so it runs on a file that includes that one.
  const fs::path wrapper = scratch / "explain.ninja";
  write_file(wrapper, "include " + ninja_escaped(ninja.manifest) + "\n");
  Command dry_run = ninja.command;
  dry_run.arguments = ninja.with_manifest(wrapper);
  dry_run.arguments.insert(dry_run.arguments.begin() + 1, {"-n", "-d", "explain"});
  const Output output = capture(dry_run, std::chrono::seconds(60));

  static const LazyRE2 k_newer_input = {R"(older than most recent input (.+) \()"};
  std::map<std::string, std::size_t> steps_by_reason;
  std::size_t steps = 0;
  for (const auto& line : split(output.err, "\n")) {
    std::string input;
    if (!RE2::PartialMatch(line, *k_newer_input, &input) && !contains(line, "command line changed")) continue;
    ++steps_by_reason[input.empty() ? "their commands" : input];
    ++steps;
  }
  if (steps < k_large_rebuild) return std::nullopt;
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
