#pragma once

#include <map>

#include "engine/command/compile_command.hpp"
#include "sys/process.hpp"

namespace torchmake {

/// What a compile's command tells about its inputs. A link is described in the same way.
struct CompileInputs {
  Command call;  ///< The compile, changed so that it lists every header that it reads. Its object is the same.
  std::optional<CompileCommand> compile;  ///< With the response files expanded. Unset if it is not understood.
  fs::path object;
  fs::path dependency_file;           ///< Empty if the compile writes none.
  bool adds_dependency_file = false;  ///< The stock command writes none.
  bool reads_headers = true;          ///< False for a language such as assembly.
  bool lists_every_header = false;
  bool is_link = false;
  Strings programs;
  Strings named_files;  ///< The files that the command itself names, such as response files.
};

/// Unset for a command that does not compile to one named object. `call` must have an environment and a folder.
std::optional<CompileInputs> inputs_of(const Command& call);

/// The inputs of a link that the build does not make itself, such as a prebuilt archive. Shared libraries are left out,
/// because their code is not copied. Unset for a command that is no link.
std::optional<CompileInputs> link_inputs_of(const Command& call);

/// The variables that change what a compiler does, as text.
std::string compiler_variables(const Variables& environment, bool for_link = false);

/// Asks compilers where they look for headers.
class SearchPaths {
 public:
  /// `scratch` is a folder for empty source files.
  explicit SearchPaths(fs::path scratch) : m_scratch(std::move(scratch)) {}

  /// The folders in the order in which they are searched, after those that do not exist.
  const Strings& of(const CompileInputs& inputs);

 private:
  struct Answer {
    Strings folders;
    std::size_t absent = 0;
  };

  Answer ask(const CompileInputs& inputs, const Strings& flags) const;

  fs::path m_scratch;
  std::map<std::string, Answer> m_answers;
};

}  // namespace torchmake
