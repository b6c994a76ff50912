#pragma once

#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace torchmake {

struct HelpExample {
  const char* line;
  const char* does;
};

struct Subcommand {
  const char* name;
  const char* answers;
  Runner (*define)(CLI::App&);
  std::vector<HelpExample> examples;
  Strings other_tools_say;    ///< Not accepted, but answered with this command's name.
  bool has_findings = false;  ///< Whether it can make a report in Markdown.
};

/// In the order of the help.
const std::vector<Subcommand>& subcommands();

/// The one of this name, which must exist.
const Subcommand& subcommand_named(std::string_view name);

}  // namespace torchmake
