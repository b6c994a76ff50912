#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/model/finding.hpp"

namespace torchmake {

/// Strongest first.
enum class Origin { flag, variable, settings, last_build };

struct Option {
  std::string value;
  Origin origin = Origin::variable;
  std::string reason;  ///< For the user, where the origin says too little: "torchmake.toml:3".
};

/// What the user asked for, under the names of the build variables.
using Options = std::map<std::string, Option, std::less<>>;

enum class VariableKind { none, cached, read, pace };

/// See data/build/variables.toml.
VariableKind variable_kind(const std::string& name);

/// A flag beats a variable; then come the `settings`, and the last build. One set to nothing cancels those below it.
Options gather_options(const Variables& flags, const Variables& environment, const Variables& remembered,
                       const Options& settings = {});

Variables option_values(const Options& options);
/// Those that a tree keeps for its next build. A settings file keeps its own, so that deleting a line takes effect.
Variables values_to_remember(const Options& options);
std::optional<std::string> option_value(const Options& options, std::string_view name);
std::optional<bool> option_switch(const Options& options, std::string_view name);

/// Where an option came from, for the user: "MAX_JOBS is set".
std::string origin_text(const std::string& name, const Option& option);

}  // namespace torchmake
