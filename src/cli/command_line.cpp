#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/help.hpp"
#include "cli/printer.hpp"
#include "core/model/error.hpp"

namespace torchmake {
namespace {

void add_common_options(CLI::App& program, CommonOptions& common) {
  program.add_option("--python", common.python, "The Python to use: its program, or its environment's folder")
      ->type_name("PYTHON");
  program.add_flag("-y,--yes", common.yes, "Answer yes to every question about a change");
  // format_asked() reads these two.
  program.add_flag("--json")->description("Print one JSON object");
  program.add_option("--format", "How to print the result")->type_name("text|json|markdown|github")->take_last();
  program.set_help_flag("-h,--help", "Describe the command, with examples");
  program.set_version_flag("--version", std::string(), "Print torchmake's version");
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App program("Builds PyTorch and its extensions from source, and explains builds that failed.", "torchmake");
  program.set_help_flag();
  program.require_subcommand(0, 1);
  std::map<const CLI::App*, Runner> runners;
  for (const auto& listed : subcommands()) {
    CLI::App* command = program.add_subcommand(listed.name, listed.summary)->fallthrough();
    runners[command] = listed.define(*command);
  }
  CommonOptions common;
  add_common_options(program, common);

  char** marker = std::find(argv, argv + argc, std::string_view("--"));
  if (marker != argv + argc) common.after_marker.assign(marker + 1, argv + argc);
  const Strings own_words(argv, marker);
  Printer printer(contains(own_words, "--json") ? Format::json : Format::text);
  try {
    printer = Printer(format_asked(own_words));
    program.parse(argc, argv);
    if (program.get_subcommands().empty()) throw InputError("name a command\n" + help_result(program).text);
    const CLI::App* command = program.get_subcommands().front();
    const std::string& name = command->get_name();
    if (printer.format() == Format::markdown && !subcommand_named(name).has_findings)
      throw InputError(fmt::format("{} cannot print a report in Markdown", name));
    // The output of `run` is its program's.
    if (name != "run") printer.begin();
    return printer.print(runners.at(command)(common), name);
  } catch (const CLI::CallForVersion&) {
    return Printer().print({.text = "torchmake " TORCHMAKE_VERSION "\n"}, "");
  } catch (const CLI::CallForHelp&) {
    const auto chosen = program.get_subcommands();
    return Printer().print(help_result(chosen.empty() ? program : *chosen.front()), "");
  } catch (const CLI::ParseError& error) {
    return printer.fail(2, usage_error(program, error));
  } catch (const InputError& error) {
    return printer.fail(2, error.what());
  } catch (const std::exception& error) {
    return printer.fail(1, error.what());
  }
}

}  // namespace torchmake
