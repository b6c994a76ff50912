#pragma once

#include <tl/expected.hpp>

#include "sys/process.hpp"

namespace torchmake {

/// All of torchmake's calls to git go through this class. Each returns git's output, or the reason for a failure.
class Git {
 public:
  template <typename Value>
  using Result = tl::expected<Value, std::string>;

  /// The repository that holds `folder`, at any level above it. An empty path is the current folder.
  explicit Git(fs::path folder = {});
  /// Only the repository whose top is `folder`. Otherwise git would fall back from a damaged submodule to its parent.
  static Git at_top(const fs::path& folder);

  /// Makes run() log in with the user name and password of `url`. Returns the URL without them. Give that URL to git,
  /// which would otherwise store the password in the repository's configuration.
  std::string log_in(const std::string& url);

  /// Whether the folder or a parent has a `.git`. This works without git.
  bool has_repository() const;

  /// Runs a command that only reads. It takes no lock, uses no network, and runs no hook or monitor that the
  /// repository's own configuration names. The last line break is left out.
  Result<std::string> query(const Strings& arguments) const;
  /// Runs a query whose arguments include -z, and splits the output into a list.
  Result<Strings> list(const Strings& arguments) const;

  /// Runs a command on the terminal, where git shows its progress and errors, and may ask for a password.
  Result<std::string> run(const Strings& arguments) const;

 private:
  fs::path m_folder;
  Variables m_environment;
  Strings m_login;  ///< git's options that add the login to a URL.
  bool m_only_top = false;
};

}  // namespace torchmake
