#include "cli/machine.hpp"

#include "cli/logs.hpp"
#include "core/log/machine_text.hpp"
#include "host/machine/machine.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

Facts facts_in_file(const std::string& path) {
  MachineText text;
  read_lines(path, [&](const Line& line) { text.read(line); });
  return text.facts(path);
}

}  // namespace

Facts machine_facts(const CommonOptions& options, const std::string& from) {
  return from.empty() ? probe_machine({.python = options.python, .environment = current_environment()})
                      : facts_in_file(from);
}

}  // namespace torchmake
