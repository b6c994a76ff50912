#include "cli/help.hpp"

#include <fmt/core.h>

#include "core/model/error.hpp"

namespace torchmake {
namespace {

using HelpRows = std::vector<std::pair<std::string, std::string>>;

std::string help_section(std::string_view title, const HelpRows& rows) {
  if (rows.empty()) return "";
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  std::string text = fmt::format("\n{}:\n", title);
  for (const auto& [left, right] : rows) text += fmt::format("  {:<{}}  {}\n", left, width, right);
  return text;
}

std::string option_form(const OptionHelp& option) {
  return std::string(trim(join(option.names, ", ") + " " + option.value));
}

std::string options_section(const CLI::App& command) {
  HelpRows rows;
  for (const auto& option : options_of(command)) rows.emplace_back(option_form(option), option.text);
  return help_section(command.get_parent() == nullptr ? "Every command takes" : "Options", rows);
}

std::string usage_line(const CLI::App& command) {
  std::string line = fmt::format("torchmake {} [OPTIONS]", command.get_name());
  for (const CLI::Option* argument : command.get_options([](const auto* one) { return one->get_positional(); })) {
    const std::string form = argument->get_name(true) + (argument->get_items_expected_max() > 1 ? "..." : "");
    line += argument->get_required() ? " " + form : " [" + form + "]";
  }
  return line;
}

Json options_json(const CLI::App& command) {
  Json list = Json::array();
  for (const auto& [names, value, kinds, text] : options_of(command))
    list.push_back({{"names", names}, {"value", value}, {"text", text}});
  return list;
}

Json command_json(const CLI::App& command) {
  Json examples = Json::array();
  for (const auto& [line, does] : subcommand_named(command.get_name()).examples)
    examples.push_back({{"line", line}, {"does", does}});
  return {{"name", command.get_name()},
          {"answers", command.get_description()},
          {"usage", usage_line(command)},
          {"options", options_json(command)},
          {"examples", examples}};
}

Result program_help(const CLI::App& program) {
  HelpRows rows;
  Json commands = Json::array();
  for (const auto& command : subcommands()) {
    rows.emplace_back(command.name, command.summary);
    commands.push_back(command_json(*program.get_subcommand(command.name)));
  }
  HelpRows examples;
  for (const char* name : {"build", "check", "explain", "plan"}) {
    const HelpExample& first = subcommand_named(name).examples.front();
    examples.emplace_back(first.line, first.description);
  }
  return {
      .text = fmt::format("{}\n\nUsage: torchmake COMMAND [OPTIONS]\n{}{}{}\n`torchmake help COMMAND` says more.\n",
                          program.get_description(), help_section("Commands", rows), options_section(program),
                          help_section("Examples", examples)),
      .json = {{"description", program.get_description()}, {"options", options_json(program)}, {"commands", commands}}};
}

}  // namespace

std::vector<OptionHelp> options_of(const CLI::App& command) {
  std::vector<OptionHelp> options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    OptionHelp& help = options.emplace_back(OptionHelp{.text = option->get_description()});
    for (const auto& name : option->get_snames()) help.names.push_back("-" + name);
    for (const auto& name : option->get_lnames()) help.names.push_back("--" + name);
    // A validator adds its own description to the type's name, after a colon.
    const std::string type = option->get_type_name();
    if (option->get_items_expected_max() == 0) continue;
    help.kinds = type.substr(0, type.find(':'));
    help.value = option->get_positional() ? option->get_name(true) : help.kinds;
    if (help.kinds == "TEXT") help.kinds = help.value;
  }
  return options;
}

Strings command_names() {
  Strings names;
  std::ranges::transform(subcommands(), std::back_inserter(names), &Subcommand::name);
  return names;
}

Result help_result(const CLI::App& command) {
  if (command.get_parent() == nullptr) return program_help(command);
  HelpRows examples;
  for (const auto& [line, does] : subcommand_named(command.get_name()).examples) examples.emplace_back(line, does);
  return {.text = fmt::format("{}\n\nUsage: {}\n{}{}{}", command.get_description(), usage_line(command),
                              options_section(command), options_section(*command.get_parent()),
                              help_section("Examples", examples)),
          .json = {{"commands", {command_json(command)}}}};
}

Runner define_help(CLI::App& command) {
  const auto name = std::make_shared<std::string>();
  command.add_option("COMMAND", *name, "The command to describe (default: list all commands)");
  return [name, program = command.get_parent()](const CommonOptions&) {
    if (name->empty()) return help_result(*program);
    if (!contains(command_names(), *name)) throw InputError(no_such_command(*name));
    return help_result(*program->get_subcommand(*name));
  };
}

}  // namespace torchmake
