#include "sys/secrets.hpp"

#include <re2/re2.h>

#include <utility>

#include "core/model/text.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_word_ends = " \t\r\n";

/// Some indexes take their token as a part of the path. Only the variable that it came from shows that it is a secret.
const Strings& secrets_in_environment() {
  static const Strings k_secrets = [] {
    constexpr std::size_t k_shortest_token = 12;
    Strings values;
    for (const auto& [name, value] : current_environment()) {
      if (value.size() >= k_shortest_token && !contains(value, "/") && is_secret_name(name)) values.push_back(value);
    }
    return values;
  }();
  return k_secrets;
}

std::string word_without_credentials(std::string word) {
  // ssh needs its user name, which is no secret. Anywhere else, a user name without a password may be a token.
  static const LazyRE2 k_ssh_password = {R"((ssh://[^/:@]*):[^/]*@)", RE2::Latin1};
  static const LazyRE2 k_login = {R"((?i)((?:https?|ftps?|rediss?|socks\w*|git)://)[^/]*@)", RE2::Latin1};
  // People forget to encode a "/" in a password. Digits alone after the ":" are a port.
  static const LazyRE2 k_password_with_slash = {R"((?i)(https?://)[\w.%+-]*:\d*[a-z_%+=!$*~-][^@"',;]*@)", RE2::Latin1};
  // Signed and token URLs, and the attributes that follow "|" in ccache's remote storage.
  static const LazyRE2 k_parameter = {
      R"((?i)([?&|][\w-]*(?:token|secret|passw(?:or)?d|key|signature|credential|sig|auth)=)[^&|#"'`<>,;)\\]+)",
      RE2::Latin1};
  static const LazyRE2 k_conda_token = {R"((https?://[^/]+/t/)[\w-]{16,}/)", RE2::Latin1};
  RE2::GlobalReplace(&word, *k_ssh_password, R"(\1@)");
  RE2::GlobalReplace(&word, *k_login, R"(\1)");
  RE2::GlobalReplace(&word, *k_password_with_slash, R"(\1)");
  RE2::GlobalReplace(&word, *k_parameter, R"(\1****)");
  RE2::GlobalReplace(&word, *k_conda_token, R"(\1****/)");
  for (const auto& secret : secrets_in_environment()) word = replace_all(word, secret, "****");
  return word;
}

}  // namespace

std::string without_credentials(std::string text) {
  if (!contains(text, "://")) return text;
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = rest.substr(0, std::max<std::size_t>(rest.find_first_of(k_word_ends), 1));
    result += contains(word, "://") ? word_without_credentials(std::string(word)) : word;
    rest.remove_prefix(word.size());
  }
  return result;
}

bool is_secret_name(std::string_view name) {
  static const LazyRE2 k_name = {
      R"((?i)(?:^|_)(?:\w*TOKEN|TOK|SECRET|PASS(?:WORD|WD)?|(?:API)?KEY|PAT|CREDENTIALS?)$)"};
  return RE2::PartialMatch(std::string(name), *k_name);
}

std::string SecretFilter::feed(std::string_view text) {
  constexpr std::size_t k_longest_word = 1 << 16;
  m_held += text;
  const std::size_t complete = m_held.find_last_of(k_word_ends) + 1;
  if (m_held.size() - complete > k_longest_word) return finish();
  std::string ready = m_held.substr(0, complete);
  m_held.erase(0, complete);
  return without_credentials(std::move(ready));
}

std::string SecretFilter::finish() { return without_credentials(std::exchange(m_held, {})); }

}  // namespace torchmake
