// The URL of a private index, repository or cache often holds a password or a token. Tools need the whole URL, so it
// stays whole inside torchmake. The secret is removed where text leaves: in Console, Printer, the logs and Git.
#pragma once

#include <string>
#include <string_view>

namespace torchmake {

/// Removes the secrets from each URL in the text. The user name and password are left out, so the URL still works with
/// a credential helper or .netrc. A token elsewhere in the URL becomes ****.
std::string without_credentials(std::string text);

/// Whether the name of an environment variable says that its value is a secret, as GITHUB_TOKEN does.
bool is_secret_name(std::string_view name);

/// Applies without_credentials() to a stream, whose pieces may end in the middle of a URL.
class SecretFilter {
 public:
  /// Returns the text that can be passed on. An unfinished last word is held back.
  std::string feed(std::string_view text);
  /// Returns what was held back.
  std::string finish();

 private:
  std::string m_held;
};

}  // namespace torchmake
