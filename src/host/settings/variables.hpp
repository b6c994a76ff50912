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

/// See data/build/variables.toml. Any kind but `none` is a build option: it affects the build, and is remembered.
enum class VariableKind { none, cached, read, pace };

VariableKind variable_kind(const std::string& name);

/// The entry that holds VariableSources::context, among the given variables and the remembered options.
inline constexpr const char* k_context_entry = "context";

struct VariableSources {
  Variables flags;  ///< --arch and --jobs, as the variables that they stand for.
  Variables environment;
  Options settings;
  Variables last_build;
  Strings switches;  ///< Patterns for a project's own variables, which are then options too.
  /// Names the Python environment, and whatever else was activated. An environment may export any variable, and nothing
  /// shows which ones it did. So the options of `last_build` apply only if they were remembered under the same name.
  std::string context;
  bool remembers = true;  ///< False if no option may be stored for the next build.
};

/// Holds all of a build's variables. Each has up to three values: the value that the user gave, the value that a repair
/// set, and the value that torchmake chose. The build sees the last of these that exists.
class BuildVariables {
 public:
  BuildVariables() = default;
  /// Each value comes from its strongest origin. An empty value cancels the values from weaker origins.
  explicit BuildVariables(const VariableSources& sources);

  /// Sets a value as if the user had given it, as --for does with the architectures.
  void give(const std::string& name, Option option);
  /// An empty value unsets the variable.
  void repair(const Variables& values);
  void choose(const std::string& name, const std::string& value) { m_entries[name].chosen = value; }

  /// All that the user gave, including the whole environment, the empty values and the context.
  Variables given() const;
  /// The options to store for the project's next build. Options from a settings file are left out, so that deleting a
  /// line there takes effect. So are the values that hold a password.
  Variables to_remember() const;

  /// The value that the user or a repair asked for, even if torchmake then chose another.
  std::optional<Option> option(const std::string& name) const;
  std::optional<std::string> option_value(const std::string& name) const;
  std::optional<bool> option_switch(const std::string& name) const;

  /// The value that the build sees. An empty value counts as unset.
  std::optional<std::string> value(const std::string& name) const;
  Variables environment() const;
  /// The variables that the stock build command would need in order to make the same build.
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
  std::string m_context;
  bool m_remembers = true;
};

}  // namespace torchmake
