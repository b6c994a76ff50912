// The build graph, read with Ninja's own tools. A dry run lists the steps that are due (out of date), `-t compdb` gives
// their commands, and `-t graph` gives their dependencies.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/command/compile_command.hpp"

namespace torchmake {

struct NinjaCall {
  Strings command;  ///< The program and its options, without -f.
  std::string manifest = "build.ninja";
  Strings targets;
};

/// Unset for a call that builds nothing in the current folder, such as a dry run.
std::optional<NinjaCall> parse_ninja_call(const Strings& words);

/// The commands that the call would run, in Ninja's order. Empty if the dry run fails. Writes a file in `scratch`.
Strings due_commands(const NinjaCall& call, const fs::path& scratch);

struct GraphStep {
  enum class Kind : std::uint8_t { compile, link, generator, other };

  Kind kind = Kind::other;
  std::string output;
  std::string command;
  fs::path source;
  Strings words;                          ///< For a link: its compiler command, if it has one.
  std::optional<CompileCommand> compile;  ///< Unset for a compile that runs through a script.
  bool due = false;
  std::size_t compiles_ahead = 0;  ///< How many compiles Ninja would start before it.
};

using StepIds = std::vector<std::size_t>;

class BuildGraph {
 public:
  BuildGraph(const NinjaCall& call, const Strings& due);

  const GraphStep& operator[](std::size_t step) const { return m_steps[step]; }
  StepIds due(GraphStep::Kind kind) const;
  std::optional<std::size_t> producer_of(const fs::path& file) const;
  /// Whether some step makes a file of this name, in any folder.
  bool makes_name(const std::string& name) const { return m_names.contains(name); }

  /// The due steps that these steps depend on, directly or indirectly.
  StepIds before(const StepIds& steps) const;
  std::size_t compiles_before(std::size_t step) const;
  /// Records that these steps, and therefore all their dependencies, have run.
  void finish(const StepIds& steps);

  /// The compiles whose objects a link names.
  StepIds objects_of(std::size_t link) const;
  /// The due compiles, grouped by compiler and flags.
  std::vector<StepIds> flag_sets() const;
  /// Sorts compiles by the size of their source. A source that is not generated yet comes last.
  StepIds smallest_first(StepIds compiles) const;

 private:
  struct Vertex {
    std::string file;
    std::string rule;  ///< Set only on the vertex that stands for a build edge.
    std::vector<std::size_t> inputs;
    std::optional<std::size_t> step;
  };

  void read_vertices(std::string_view dot);
  void add_steps();
  void read_commands(const NinjaCall& call, const Strings& due);

  fs::path m_folder = fs::current_path();
  std::vector<Vertex> m_vertices;
  std::vector<GraphStep> m_steps;
  std::vector<std::size_t> m_vertex_of;
  std::map<std::string, std::size_t> m_producers;
  std::set<std::string> m_names;
};

/// Part of the name of a file that the messages report as missing, or "" if they give no name. Unset if none is
/// missing.
std::optional<std::string> missing_file_name(const std::string& messages);

}  // namespace torchmake
