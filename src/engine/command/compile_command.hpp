#pragma once

#include <optional>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

enum class Language { c, cxx, cuda, other };

Language language_of_file(const fs::path& file);

/// A command that compiles one file, in the grammar that GCC, Clang and nvcc share.
struct CompileCommand {
  fs::path folder;  ///< The command's working folder. The paths below are as written in the command.
  std::string compiler;
  Language language = Language::other;
  std::string source;
  std::string output;
  std::string dependency_file;
  bool lists_system_headers = false;  ///< -MD, rather than -MMD.
  Strings forced_headers;             ///< -include.
  Strings dependency_flags;
  Strings flags;  ///< All the rest.

  fs::path path(const std::string& spelled) const { return (folder / spelled).lexically_normal(); }

  /// The values of a flag that is written either as `-Ivalue` or as `-I value`.
  Strings values(std::string_view flag) const;

  Strings words() const;
};

/// Unset for a link, and for a command that is not understood, such as one with several sources or a response file.
std::optional<CompileCommand> parse_compile(const Strings& words, const fs::path& folder);

/// The command with CMake's precompiled header replaced by the headers inside it. Unset if the command uses none.
std::optional<Strings> without_cmake_pch(const Strings& words);

/// If the source only includes another source by its absolute path, returns that file, and otherwise `source`. PyTorch
/// generates such a source for each instruction set, and the path in it would cause a cache miss in another checkout.
fs::path forwarded_source(const fs::path& source);

/// Removes "." and "..". Resolves links if ".." follows a link: Clang names its library through /bin/../lib.
fs::path plain_path(const fs::path& path);

/// How many architectures nvcc compiles at once, each with its own memory.
int nvcc_threads(const CompileCommand& command, int cores);

/// The first rule of a file that a compiler wrote for -MD.
struct DependencyFile {
  std::string target;  ///< As written.
  Strings inputs;

  static DependencyFile parse(std::string_view text);
  std::string text() const;
};

}  // namespace torchmake
