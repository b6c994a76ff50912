// The completion scripts in share/ do not know the commands. They run `torchmake completions --for-line -- WORDS`,
// where the last word is unfinished, and offer each line that it prints: a word, a tab and a description. The line
// ":files" tells the shell to complete file names too.

#include "cli/help.hpp"
#include "core/knowledge/embedded.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/settings/own_knowledge.hpp"

namespace torchmake {
namespace {

const std::map<std::string, std::string> k_completion_scripts = {
    {"bash", "share/bash-completion/completions/torchmake"},
    {"zsh", "share/zsh/site-functions/_torchmake"},
    {"fish", "share/fish/vendor_completions.d/torchmake.fish"}};

const std::string k_file_names = ":files";

/// The completions for a value whose type name is, for example, "FILE|GPU" or "text|json".
Strings value_candidates(const std::string& value, const CLI::App& program) {
  Strings candidates;
  for (const auto& kind : split(value, "|")) {
    if (kind == "FILE" || kind == "DIR" || kind == "LOG" || kind == "PYTHON") {
      candidates.push_back(k_file_names);
    } else if (kind == "ID") {
      std::ranges::transform(builtin_problems(), std::back_inserter(candidates), &Problem::id);
    } else if (kind == "FAMILY") {
      append(candidates, {k_families.begin(), k_families.end()});
    } else if (kind == "PACKAGE") {
      for (const auto& recipe : recipes()) candidates.push_back(recipe.name);
    } else if (kind == "COMMAND") {
      for (const auto& name : command_names())
        candidates.push_back(name + "\t" + program.get_subcommand(name)->get_description());
    } else if (kind == lower_case(kind)) {
      candidates.push_back(kind);
    }
  }
  return candidates;
}

Strings candidates_after(const Strings& before, const std::string& unfinished, const CLI::App& program) {
  if (contains(before, "--")) return {k_file_names};
  const Strings names = command_names();
  const auto command = std::ranges::find_first_of(before, names);
  auto options = options_of(program);
  if (command != before.end()) append(options, options_of(*program.get_subcommand(*command)));

  for (const auto& option : options) {
    if (!before.empty() && !option.value.empty() && contains(option.names, before.back()))
      return value_candidates(option.kinds, program);
  }
  if (unfinished.starts_with('-')) {
    Strings candidates;
    for (const auto& option : options) {
      if (!option.names.empty()) candidates.push_back(option.names.back() + "\t" + option.text);
    }
    return candidates;
  }
  if (command == before.end()) return value_candidates("COMMAND", program);
  const auto argument = std::ranges::find_if(options, [](const OptionHelp& option) { return option.names.empty(); });
  return argument == options.end() ? Strings{} : value_candidates(argument->kinds, program);
}

Result complete_line(Strings words, const CLI::App& program) {
  const std::string unfinished = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  Result result{.json = {{"completions", Json::array()}}};
  for (const auto& candidate : candidates_after(words, unfinished, program)) {
    if (candidate != k_file_names && !candidate.starts_with(unfinished)) continue;
    result.text += candidate + "\n";
    result.json["completions"].push_back(candidate);
  }
  return result;
}

}  // namespace

Runner define_completions(CLI::App& command) {
  const auto shell = std::make_shared<Strings>();
  const auto for_line = std::make_shared<bool>(false);
  command.add_option("SHELL", *shell, "bash, zsh or fish")->type_name("bash|zsh|fish");
  command.add_flag("--for-line", *for_line)->group("");
  return [shell, for_line, program = command.get_parent()](const CommonOptions& common) -> Result {
    if (*for_line) return complete_line(common.after_marker, *program);
    const auto script = k_completion_scripts.find(join(*shell, " "));
    if (script == k_completion_scripts.end()) throw InputError("name the shell: bash, zsh or fish");
    const std::string text(embedded_text(script->second));
    return {.text = text, .json = {{"script", text}}};
  };
}

}  // namespace torchmake
