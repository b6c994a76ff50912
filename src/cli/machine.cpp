#include "cli/machine.hpp"

#include <optional>

#include "cli/logs.hpp"
#include "log/machine_text.hpp"
#include "probe/machine.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

Facts facts_in_file(const std::string& path) {
  MachineText text;
  const LineReader lines([&](const Line& line) { text.read(line); });
  std::optional<LineReader> reader;
  read_logs(
      path,
      [&](const std::string&) {
        if (reader) reader->finish();
        reader = lines;
      },
      [&](std::string_view bytes) { reader->feed(bytes); });
  reader->finish();
  return text.facts(path);
}

}  // namespace

Facts machine_facts(const CommonOptions& options, const std::string& from) {
  return from.empty() ? probe_machine({.python = options.python, .environment = current_environment()})
                      : facts_in_file(from);
}

}  // namespace torchmake
