#include <fmt/core.h>

#include "cli/help.hpp"
#include "core/model/text.hpp"
#include "host/checkout/checkout.hpp"

namespace torchmake {
namespace {

/// The known word that `typed` misspells, or else the only known word that starts with `typed`.
std::optional<std::string> word_meant(const std::string& typed, Strings known) {
  if (auto meant = likely_meant(typed, known)) return meant;
  std::erase_if(known, [&](const std::string& word) { return !word.starts_with(typed); });
  return known.size() == 1 ? std::optional(known.front()) : std::nullopt;
}

std::optional<std::string> command_meant(const std::string& typed) {
  if (typed == "version") return "--version";
  if (auto meant = word_meant(typed, command_names())) return meant;
  for (const auto& command : subcommands()) {
    if (likely_meant(typed, command.synonyms)) return command.name;
  }
  if (holds_project(typed)) return shell_join({"build", typed});
  if (is_file(typed)) return shell_join({"explain", typed});
  return std::nullopt;
}

Strings long_option_names(const CLI::App& command) {
  Strings names;
  for (const auto& option : options_of(command)) {
    if (!option.names.empty()) names.push_back(option.names.back().substr(2));
  }
  return names;
}

std::string no_such_option(const CLI::App& program, const CLI::App& command, const std::string& typed) {
  const std::string name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  const std::string absent = &command == &program ? "there is no option " + typed
                                                  : fmt::format("{} has no option {}", command.get_name(), typed);
  Strings known = long_option_names(command);
  if (&command != &program) append(known, long_option_names(program));
  Strings others;
  for (const auto& other : command_names()) {
    if (contains(long_option_names(*program.get_subcommand(other)), name)) others.push_back(other);
  }
  if (!others.empty() && typed.starts_with("--"))
    return fmt::format("{} belongs after the command {}", typed, join(others, " or "));
  const auto meant = word_meant(name, known);
  return meant ? fmt::format("{}. Did you mean --{}?", absent, *meant) : absent + " (see --help)";
}

}  // namespace

std::string no_such_command(const std::string& typed) {
  const auto meant = command_meant(typed);
  return fmt::format("there is no command '{}'. {}", typed,
                     meant ? fmt::format("Did you mean `torchmake {}`?", *meant) : "`torchmake help` lists them.");
}

std::string usage_error(const CLI::App& program, const CLI::ParseError& error) {
  Strings extra = program.remaining(true);
  std::erase(extra, "--");
  if (extra.empty()) return fmt::format("{} (see --help)", error.what());
  const auto chosen = program.get_subcommands();
  const std::string& word = extra.front();
  if (word.starts_with('-'))
    return no_such_option(program, chosen.empty() ? program : *chosen.front(), word.substr(0, word.find('=')));
  if (chosen.empty()) return no_such_command(word);
  return fmt::format("{} did not expect '{}' (see --help)", chosen.front()->get_name(), word);
}

}  // namespace torchmake
