
#include "engine/rehearse/probes.hpp"
#include "host/machine/probes.hpp"

namespace torchmake {
namespace {

/// Whether the message names a file that the build generates, such as CMake's module map for a C++20 file. GCC does not
/// report a missing module map as a missing file.
bool names_generated_file(const BuildGraph& graph, const std::string& message) {
  return std::ranges::any_of(split(message, " /=:@'\"`"), [&](const std::string& word) {
    // In a UTF-8 locale, GCC's quotes are three bytes each.
    return graph.makes_name(replace_all(replace_all(word, "\xE2\x80\x98", ""), "\xE2\x80\x99", "")) &&
           contains(word, ".");
  });
}

/// If the probe and the real source fail with the same error, the command is at fault, and no generated header can
/// help. So the failure is reported without waiting for generators and external projects.
void confirm_flag_error(Waves& waves, std::size_t id, const std::string& probe_messages) {
  const GraphStep& step = waves.graph()[id];
  const std::string error = first_match(probe_messages, "^(.*(?:error|fatal).*)$");
  if (error.empty() || missing_file_name(error) || names_generated_file(waves.graph(), error) ||
      waves.graph().before({id}).empty())
    return;
  fs::create_directories(fs::absolute(step.output).parent_path());
  const Output real = run_together({waves.outside_ninja(id)}, 1).front();
  fs::remove(step.output);
  if (!real.ok() && contains(real.err, error)) throw fault_of(step, step.command, real.out + real.err);
}

}  // namespace

CompileCommand with_probe_source(const Waves& waves, std::size_t step, std::string_view text,
                                 const std::string& output) {
  CompileCommand command = *waves.graph()[step].compile;
  command.output = waves.scratch() / output;
  command.source = command.output + fs::path(command.source).extension().string();
  command.forced_headers.clear();
  command.dependency_flags.clear();
  write_file(command.source, text);
  return command;
}

StepIds try_flag_sets(Waves& waves, const std::vector<StepIds>& sets) {
  StepIds tried;
  std::vector<Command> probes;
  for (const auto& set : sets) {
    if (!waves.graph()[set.front()].compile) continue;
    const std::string output = "flags" + std::to_string(tried.size()) + ".o";
    // ISO C forbids an empty file, and without any code the assembler would get no line number directives to reject.
    const char* text = "int trial(void);\nint trial(void) { return 0; }\n";
    probes.push_back(waves.probe(with_probe_source(waves, set.front(), text, output).words()));
    tried.push_back(set.front());
  }
  const auto outputs = run_together(probes, waves.jobs());
  StepIds suspects;
  for (std::size_t i = 0; i < tried.size(); ++i) {
    if (outputs[i].ok()) continue;
    if (suspects.empty()) confirm_flag_error(waves, tried[i], outputs[i].err);
    suspects.push_back(tried[i]);
  }
  return suspects;
}

}  // namespace torchmake
