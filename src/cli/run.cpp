#include "cli/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "model/error.hpp"
#include "report/text.hpp"
#include "sys/terminal.hpp"

namespace torchmake {
namespace {

struct Subcommand {
  const char* name;
  const char* answers;
  Runner (*define)(CLI::App&);
};

const std::vector<Subcommand> k_subcommands = {
    {"build", "Build, install and verify PyTorch or an extension", define_build},
    {"check", "Will it build here?", define_check},
    {"explain", "Why did it fail, and what do I do?", define_explain},
    {"plan", "Which versions work together for me?", define_plan},
    {"env", "What is on this machine, or in this paste?", define_env},
    {"inspect", "Which GPUs, linker and runtime does this binary need?", define_inspect},
    {"verify", "Does what is installed work here?", define_verify},
    {"clean", "Remove build outputs, and nothing else", define_clean},
    {"run", "Run a program, looking after what it compiles at run time", define_run},
    {"toolchains", "Which compilers and toolkits has torchmake fetched?", define_toolchains},
    {"problems", "What does torchmake know?", define_problems},
};

int fail(int status, std::string_view message, bool json) {
  if (json) std::cout << json_document({{"error", message}});
  for (const auto& line : split(fmt::format("torchmake: {}", message), "\n")) std::cerr << printable(line) << '\n';
  return status;
}

}  // namespace

Result findings_result(const Findings& findings, const Facts& facts) {
  return {.status = has_error(findings) ? 1 : 0,
          .text = findings_text(findings, facts, wants_colour(stdout)),
          .json = {{"findings", findings_json(findings, facts)}, {"facts", facts_json(facts)}}};
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Builds PyTorch and its extensions from source, and explains builds that failed.", "torchmake");
  app.set_version_flag("--version", "torchmake " TORCHMAKE_VERSION);
  app.require_subcommand(0, 1);
  CommonOptions common;
  app.add_option("--python", common.python, "The Python to use: its program, or its environment's folder");
  app.add_flag("-y,--yes", common.yes, "Agree to the changes that would be asked about");
  app.add_flag("--json", common.json, "Print one JSON object");
  std::map<const CLI::App*, Runner> runners;
  for (const auto& [name, answers, define] : k_subcommands) {
    CLI::App* command = app.add_subcommand(name, answers)->fallthrough();
    command->footer("Every command also takes --python P, --yes and --json.");
    runners[command] = define(*command);
  }

  // Wrong usage must be reported as JSON too, when parsing stops short of the flag.
  char** own_end = std::find(argv, argv + argc, std::string_view("--"));
  const bool json = std::find(argv, own_end, std::string_view("--json")) != own_end;
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) return fail(2, "name a command\n" + app.help(), json);
    const Result result = runners.at(app.get_subcommands().front())(common);
    std::cout << (common.json ? json_document(result.json) : result.text);
    return result.status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail(2, fmt::format("{} (see --help)", error.what()), json);
  } catch (const InputError& error) {
    return fail(2, error.what(), json);
  } catch (const std::exception& error) {
    return fail(1, error.what(), json);
  }
}

}  // namespace torchmake
