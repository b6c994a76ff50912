#pragma once

#include <tl/expected.hpp>

#include "sys/process.hpp"

namespace torchmake {

/// The only way in which torchmake calls git. Each call gives what git printed, or else why it failed.
class Git {
 public:
  template <typename Value>
  using Result = tl::expected<Value, std::string>;

  /// The repository that holds `folder`, at any level above it. An empty path is the current folder.
  explicit Git(fs::path folder = {});
  /// Only the repository whose top is `folder`. Otherwise git goes on from a damaged submodule to the one above it.
  static Git at_top(const fs::path& folder);

  /// Whether the folder, or one above it, has a `.git`. This needs no working git.
  bool has_repository() const;

  /// Runs a command that only reads. It takes no lock, uses no network, and runs no hook or monitor that the
  /// repository's own configuration names. The last line break is left out.
  Result<std::string> query(const Strings& arguments) const;
  /// A query with -z, as a list.
  Result<Strings> list(const Strings& arguments) const;

  /// Runs a command on the terminal, where git shows its progress and errors, and may ask for a password.
  Result<std::string> run(const Strings& arguments) const;

 private:
  fs::path m_folder;
  Variables m_environment;
  bool m_only_top = false;
};

}  // namespace torchmake
