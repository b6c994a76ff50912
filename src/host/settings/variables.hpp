#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// Where a variable's value comes from, strongest first.
enum class Origin { repair, flag, variable, settings, last_build };

/// A value that the user, or a repair, asked for.
struct Option {
  std::string value;
  Origin origin = Origin::variable;
  std::string reason;  ///< For the user: "MAX_JOBS=4 is set", or "torchmake.toml:3".
};

using Options = std::map<std::string, Option, std::less<>>;

/// See data/build/variables.toml. A variable of any kind but `none` is an option: it shapes a build, and is remembered.
enum class VariableKind { none, cached, read, pace };

VariableKind variable_kind(const std::string& name);

struct VariableSources {
  Variables flags;  ///< --arch and --jobs, as the variables that they stand for.
  Variables environment;
  Options settings;
  Variables last_build;
  Strings switches;  ///< Patterns for a project's own variables, which are then options too.
};

/// The one store of a build's variables. Each has up to three values: what the user gave, what a repair set, and what
/// torchmake chose. The build sees the last of these that exists.
class BuildVariables {
 public:
  BuildVariables() = default;
  /// The strongest origin gives each value. An empty value cancels those from weaker origins.
  explicit BuildVariables(const VariableSources& sources);

  /// Gives a value on the user's behalf, as --for does with the architectures.
  void give(const std::string& name, Option option);
  /// An empty value unsets the variable.
  void repair(const Variables& values);
  void choose(const std::string& name, const std::string& value) { m_entries[name].chosen = value; }

  /// All that the user gave, including the whole environment and the empty values.
  Variables given() const;
  /// The options that the tree keeps for its next build. Those of a settings file are left out, so that deleting a
  /// line there takes effect.
  Variables to_remember() const;

  /// What was asked for by the user or a repair, whatever torchmake then chose.
  std::optional<Option> option(const std::string& name) const;
  std::optional<std::string> option_value(const std::string& name) const;
  std::optional<bool> option_switch(const std::string& name) const;

  /// What the build sees. An empty value counts as unset.
  std::optional<std::string> value(const std::string& name) const;
  Variables environment() const;
  /// What a stock command would need set to make the same build.
  Variables exported() const;
  /// The `env.` facts of the environment that the build sees.
  Facts facts() const;

 private:
  struct Entry {
    bool is_option = false;
    std::optional<Option> given;
    std::optional<std::string> repaired;
    std::optional<std::string> chosen;

    std::optional<std::string> effective() const;
  };

  std::map<std::string, Entry, std::less<>> m_entries;
};

}  // namespace torchmake
