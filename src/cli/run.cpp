#include "cli/command.hpp"
#include "core/model/error.hpp"
#include "sys/files.hpp"

namespace torchmake {

Runner define_run(CLI::App& command) {
  const auto given = std::make_shared<ProgramRequest>();
  const auto explains = std::make_shared<bool>(false);
  command.add_option("PROGRAM", given->command, "The program and its arguments, after --");
  command.add_flag("--plain", given->plain, "Turn every speed-up off");
  command.add_option("--trace", given->trace, "When the program ends, write the timeline of its compiles to this file")
      ->type_name("FILE");
  command.add_flag(k_explained_option, *explains)->group("");
  return [given, explains](const CommonOptions& common) -> Result {
    const ProgramRequest request{common.after_marker, common.python, common.yes, given->plain, given->trace};
    if (request.command.empty()) throw InputError("name the program after --, as in: torchmake run -- python train.py");
    if (!request.trace.empty() && (is_folder(request.trace) || !is_writable(real_path(request.trace).parent_path()))) {
      throw InputError("--trace " + request.trace + ": this file cannot be written");
    }
    // Standard output belongs to the program, so torchmake prints nothing there, even with --json.
    std::exit(*explains ? run_ninja_explained(request) : run_program(request));
  };
}

}  // namespace torchmake
