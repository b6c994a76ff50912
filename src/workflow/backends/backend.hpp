#pragma once

#include <memory>

#include "workflow/build_context.hpp"

namespace torchmake {

// A backend is all that torchmake knows about one build system: how to start it so that it calls the stubs, and which
// of its calls of Ninja or Make compile the project. The project's own build system still does the building.

/// A call of Ninja that compiles the project.
struct NinjaRun {
  Strings command;
  bool launches_every_compile = false;
  std::vector<fs::path> later_sources;  ///< Those that later calls will compile.
};

class Backend {
 public:
  explicit Backend(const BuildConfig& config) : m_config(config), m_tree(config.tree()) {}
  virtual ~Backend() = default;

  /// For the user: "setuptools".
  virtual std::string name() const;
  /// The packages without which the build cannot start. Runs none of the project's code.
  virtual Strings missing_tools() const;
  /// Shell lines that make the same build without torchmake.
  Strings stock_commands() const;

  /// Writes the stubs, brings the build folder in line with the configuration, and saves the record. Returns the
  /// commands that compile the project. For a Python package, they leave its wheel in the state folder.
  virtual std::vector<Command> prepare(const BuildContext& build, Record& record) const = 0;

  /// Whether a call of Ninja or Make compiles the project, and not a test of CMake's or a project inside this one.
  virtual bool compiles_project(const Command& call, bool has_compiled_before) const = 0;
  /// What was asked for and is missing from the configuration. This is asked at each call that compiles.
  virtual Findings configuration_faults() const = 0;
  /// How to run a call that compiles. Nothing if it must run as it is.
  virtual std::optional<NinjaRun> ninja_run(const Command& call) const = 0;
  /// Whether the project was seen to compile CUDA code whatever it is told.
  virtual bool insists_on_cuda() const { return false; }

 protected:
  /// These two serve every Python package, through its PEP 517 backend.
  virtual std::vector<Strings> commands(const Variables& environment) const;
  virtual Strings stock_build() const;

  /// Writes the stubs, and returns the build's environment with them first on PATH.
  Variables environment_with_stubs(Record& record, bool with_make) const;
  std::vector<Command> in_tree(const Variables& environment) const;

  const BuildConfig& m_config;
  const Workspace& m_tree;
};

std::unique_ptr<Backend> make_backend(const BuildConfig& config);

// Its parts.
std::unique_ptr<Backend> make_setuptools_backend(const BuildConfig& config);
std::unique_ptr<Backend> make_cmake_backend(const BuildConfig& config);

}  // namespace torchmake
