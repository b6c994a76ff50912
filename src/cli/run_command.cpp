#include "cli/command.hpp"
#include "model/error.hpp"
#include "run/program.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

/// As they were typed: the parser would take "[1,2]" for a list.
Strings words_after_marker() {
  const std::string line = read_file("/proc/self/cmdline").value_or("");
  Strings words;
  for (std::size_t start = 0; start < line.size(); start += words.back().size() + 1) words.emplace_back(&line[start]);
  const auto marker = std::ranges::find(words, "--");
  return marker == words.end() ? Strings() : Strings(marker + 1, words.end());
}

}  // namespace

Runner define_run(CLI::App& command) {
  const auto given = std::make_shared<ProgramRequest>();
  const auto explains = std::make_shared<bool>(false);
  command.add_option("COMMAND", given->command, "The program and its arguments, after --");
  command.add_flag("--plain", given->plain, "Turn every speed-up off");
  command.add_option("--trace", given->trace, "Write the timeline of its compiles here, once it has ended")
      ->type_name("FILE");
  command.add_flag(k_explained_option, *explains)->group("");
  return [given, explains](const CommonOptions& common) -> Result {
    const ProgramRequest request{words_after_marker(), common.python, common.yes, given->plain, given->trace};
    if (request.command.empty()) throw InputError("name the program after --, as in: torchmake run -- python train.py");
    if (!request.trace.empty() && (is_folder(request.trace) || !is_writable(real_path(request.trace).parent_path()))) {
      throw InputError("--trace " + request.trace + ": this file cannot be written");
    }
    // The standard output is the program's, so nothing is printed there even with --json.
    std::exit(*explains ? run_ninja_explained(request) : run_program(request));
  };
}

}  // namespace torchmake
