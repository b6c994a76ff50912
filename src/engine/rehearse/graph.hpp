// What Ninja is about to do, as its own tools tell it: a dry run for the steps that are due, `-t compdb` for their
// commands and `-t graph` for what each one waits for.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/command/compile_command.hpp"
#include "sys/process.hpp"

namespace torchmake {

struct NinjaCall {
  Strings command;  ///< The program and its options, without -f.
  std::string manifest = "build.ninja";
  Strings targets;

  Strings with(const Strings& arguments) const;
};

/// Nothing for a call that builds nothing here, such as a dry run.
std::optional<NinjaCall> parse_ninja_call(const Strings& words);

/// The commands that the call would run, in Ninja's order. None if it would refuse. `scratch` takes a small file.
Strings due_commands(const NinjaCall& call, const fs::path& scratch);

struct GraphStep {
  enum class Kind : std::uint8_t { compile, link, generator, other };

  Kind kind = Kind::other;
  std::string output;
  std::string command;
  fs::path source;
  Strings words;                          ///< A link's call of the compiler, if it has one.
  std::optional<CompileCommand> compile;  ///< Unset for a compile that a script makes.
  bool due = false;
  std::size_t turn = 0;  ///< How many compiles Ninja would start before it.
};

using StepIds = std::vector<std::size_t>;

class BuildGraph {
 public:
  BuildGraph(const NinjaCall& call, const Strings& due);

  const GraphStep& operator[](std::size_t step) const { return m_steps[step]; }
  StepIds due(GraphStep::Kind kind) const;
  std::optional<std::size_t> maker_of(const fs::path& file) const;
  /// Whether some step makes a file of this name, in any folder.
  bool makes_name(const std::string& name) const { return m_names.contains(name); }

  /// The due steps that these wait for, directly or not.
  StepIds before(const StepIds& steps) const;
  std::size_t compiles_before(std::size_t step) const;
  /// Notes that these, and so all before them, have run.
  void finish(const StepIds& steps);

  /// The compiles whose objects a link names.
  StepIds objects_of(std::size_t link) const;
  /// The due compiles, grouped by compiler and flags.
  std::vector<StepIds> flag_sets() const;
  /// A source that is yet to be generated comes last.
  StepIds smallest_first(StepIds compiles) const;

 private:
  struct Vertex {
    std::string file;
    std::string rule;  ///< Set on the one vertex that stands for an edge.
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
  std::map<std::string, std::size_t> m_makers;
  std::set<std::string> m_names;
};

/// If these messages say that a file does not exist: part of its name, or "" if that cannot be told.
std::optional<std::string> file_said_missing(const std::string& messages);

}  // namespace torchmake
