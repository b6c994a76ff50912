#include "sys/git.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <iostream>

#include "sys/environment.hpp"
#include "sys/secrets.hpp"

namespace torchmake {

Git::Git(fs::path folder) : m_folder(std::move(folder)), m_environment(current_environment()) {
  // git sets these for a hook or for `rebase --exec`. They would direct every command to the caller's repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                           "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE",
                           "GIT_SHALLOW_FILE", "GIT_PREFIX"}) {
    m_environment.erase(name);
  }
}

Git Git::at_top(const fs::path& folder) {
  Git git(folder);
  git.m_only_top = true;
  git.m_environment["GIT_CEILING_DIRECTORIES"] = real_path(folder).parent_path();
  // Paths and URLs then come from the checkout, so they get no more trust than `git submodule` gives them.
  git.m_environment["GIT_LITERAL_PATHSPECS"] = "1";
  git.m_environment["GIT_PROTOCOL_FROM_USER"] = "0";
  return git;
}

std::string Git::log_in(const std::string& url) {
  constexpr std::size_t k_shortest_token = 20;
  std::string plain = without_credentials(url);
  if (plain == url) return plain;
  // git ends the name of a setting at the first "=".
  const auto rewrite = [&](const std::string& from, const std::string& to) {
    append(m_login, {"-c", fmt::format("url.{}.insteadOf={}", replace_all(to, "=", "%3D"), from)});
  };
  std::string scheme;
  std::string login;
  std::string host;
  if (RE2::PartialMatch(url, "^(\\w+://)([^/]*)@([^/]+)", &scheme, &login, &host)) {
    // If a token is refused, git asks for a password, and its question shows the token.
    const bool is_token = scheme != "ssh://" && !contains(login, ":") && login.size() >= k_shortest_token;
    const std::string with_login = fmt::format("{}{}{}@{}/", scheme, login, is_token ? ":" : "", host);
    // A submodule with a relative URL is on the same host, and needs the same login.
    rewrite(without_credentials(with_login), with_login);
  }
  // The path may hold a token too. git uses the longest rule that matches.
  if (contains(plain, "****") || m_login.empty()) rewrite(plain, url);
  return plain;
}

bool Git::has_repository() const {
  for (fs::path folder = real_path(m_folder);; folder = folder.parent_path()) {
    if (is_folder(folder / ".git") || is_file(folder / ".git")) return true;
    if (!folder.has_relative_path() || m_only_top) return false;
  }
}

Git::Result<std::string> Git::query(const Strings& arguments) const {
  Variables environment = m_environment;
  environment["GIT_OPTIONAL_LOCKS"] = "0";
  environment["GIT_ALLOW_PROTOCOL"] = "none";
  const auto git = find_program("git", environment);
  if (!git) return tl::unexpected(std::string("git is not installed"));
  const Strings words = concatenated({*git, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}, arguments);
  Output output = capture({words, environment, m_folder}, std::chrono::minutes(2));
  if (!output.ok())
    return tl::unexpected(output.timed_out ? "git did not finish" : fmt::format("git failed: {}", trim(output.err)));
  if (output.out.ends_with('\n')) output.out.pop_back();
  return output.out;
}

Git::Result<Strings> Git::list(const Strings& arguments) const {
  return query(arguments).map([](const std::string& text) { return split(text, std::string_view("\0", 1)); });
}

Git::Result<std::string> Git::run(const Strings& arguments) const {
  if (!find_program("git", m_environment)) return tl::unexpected(std::string("git is not installed"));
  const TemporaryFolder scratch;
  const fs::path out = scratch.path() / "out";
  const Strings shell = {"sh", "-c", R"(exec git -c advice.detachedHead=false -c submodule.recurse=false "$@" >"$0")",
                         out};
  const Command command{concatenated(concatenated(shell, m_login), arguments), m_environment, m_folder};
  // git's errors may quote the login. Its questions go to the terminal directly, so they still work.
  SecretFilter secrets;
  const int status = m_login.empty()
                         ? run_attached(command)
                         : run_streamed(command, [&](std::string_view text) { std::cerr << secrets.feed(text); });
  std::cerr << secrets.finish();
  if (status != 0) return tl::unexpected(fmt::format("git ended with status {}", status));
  return read_file(out).value_or("");
}

}  // namespace torchmake
