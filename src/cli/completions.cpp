// The shells' scripts in share/ know nothing of the commands. They run `torchmake completions --for-line -- WORDS`,
// whose last word is the unfinished one, and offer each line that it prints: a word, a tab and its description. The
// line ":files" asks for the names of files too.
#include <memory>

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

/// What may stand for a value of these kinds: "FILE|GPU", "text|json".
Strings offers_for_value(const std::string& value, const CLI::App& program) {
  Strings offers;
  for (const auto& kind : split(value, "|")) {
    if (kind == "FILE" || kind == "DIR" || kind == "LOG" || kind == "PYTHON") {
      offers.push_back(k_file_names);
    } else if (kind == "ID") {
      std::ranges::transform(builtin_problems(), std::back_inserter(offers), &Problem::id);
    } else if (kind == "FAMILY") {
      append(offers, {k_families.begin(), k_families.end()});
    } else if (kind == "PACKAGE") {
      for (const auto& recipe : recipes()) offers.push_back(recipe.name);
    } else if (kind == "COMMAND") {
      for (const auto& name : command_names())
        offers.push_back(name + "\t" + program.get_subcommand(name)->get_description());
    } else if (kind == lower_case(kind)) {
      offers.push_back(kind);
    }
  }
  return offers;
}

Strings offers_after(const Strings& before, const std::string& unfinished, const CLI::App& program) {
  if (contains(before, "--")) return {k_file_names};
  const Strings names = command_names();
  const auto command = std::ranges::find_first_of(before, names);
  auto options = options_of(program);
  if (command != before.end()) append(options, options_of(*program.get_subcommand(*command)));

  for (const auto& option : options) {
    if (!before.empty() && !option.value.empty() && contains(option.names, before.back()))
      return offers_for_value(option.kinds, program);
  }
  if (unfinished.starts_with('-')) {
    Strings offers;
    for (const auto& option : options) {
      if (!option.names.empty()) offers.push_back(option.names.back() + "\t" + option.text);
    }
    return offers;
  }
  if (command == before.end()) return offers_for_value("COMMAND", program);
  const auto argument = std::ranges::find_if(options, [](const OptionHelp& option) { return option.names.empty(); });
  return argument == options.end() ? Strings{} : offers_for_value(argument->kinds, program);
}

Result complete_line(Strings words, const CLI::App& program) {
  const std::string unfinished = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  Result result{.json = {{"completions", Json::array()}}};
  for (const auto& offer : offers_after(words, unfinished, program)) {
    if (offer != k_file_names && !offer.starts_with(unfinished)) continue;
    result.text += offer + "\n";
    result.json["completions"].push_back(offer);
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
