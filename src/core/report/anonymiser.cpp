#include "core/report/anonymiser.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "core/model/text.hpp"

namespace torchmake {
namespace {

/// A home folder, and then its owner. On Windows the name may hold spaces.
constexpr std::string_view k_home_folder =
    R"(((?i:[a-z]:[/\\]+Users[/\\]+))([^/\\:"']+)([/\\])|(/(?:home\w*|[Uu]sers|media|scratch)/)([^/\s:"';,)]+))";
constexpr std::string_view k_login = R"(\b([a-zA-Z][\w.-]*)@([a-z][\w-]*(?:\.[\w-]+)*))";

struct Redaction {
  RE2 pattern;
  const char* replacement;
};

const auto& redactions() {
  static const std::array<Redaction, 8> k_redactions = {{
      {R"((://)[^/\s@]+@)", R"(\1USER@)"},
      {R"(\b(?:gh[pousr]_|github_pat_|glpat-|hf_|pypi-|sk-|xox[a-z]-|nvapi-|AIza)[\w-]{16,}|\bA[KS]IA[A-Z0-9]{16})"
       R"(|\beyJ[\w-]{8,}\.[\w.-]+)",
       "TOKEN"},
      {R"((?i)((?:token|secret|passw(?:or)?d|api[_-]?key|access[_-]?key|signature|credential|\bsig)\w*["']?(?:=|: ?["'])["']?)"
       R"(|--(?:token|password) |\b(?:bearer|authorization: (?:basic|token)) )[^\s&"']+)",
       R"(\1TOKEN)"},
      {R"((/t/)[\w-]{16,})", R"(\1TOKEN)"},  // A conda channel's token.
      {std::string(k_home_folder), R"(\1\4USER\3)"},
      {std::string(k_login), "USER@HOST"},
      {R"(\b(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+(:\d+|/))", R"(HOST\1)"},
      {R"((?i)(\bhost(?:name)?(?:=|: ?| )['"]|\bhost(?:name)?(?:=| *: ))[\w.-]+)", R"(\1HOST)"},
  }};
  return k_redactions;
}

/// A URL's host is kept only if it is a well-known public site.
std::string hide_private_hosts(const std::string& text) {
  static const RE2 k_url(R"((.*?://(?:\w+@)?)([\w.-]+))");
  static const RE2 k_public(R"((?:.*\.)?(?:(?:github|githubusercontent|nvidia|amd|microsoft|apple)\.com)"
                            R"(|(?:pytorch|python|cmake|gnu|llvm)\.org))");
  re2::StringPiece rest(text);
  std::string result;
  for (std::string before, host; RE2::Consume(&rest, k_url, &before, &host);) {
    result += before + (RE2::FullMatch(host, k_public) ? host : "HOST");
  }
  return result.append(rest.data(), rest.size());
}

}  // namespace

void Anonymiser::learn(std::string_view text) {
  static const RE2 k_home{std::string(k_home_folder)};
  static const RE2 k_user_at_host{std::string(k_login)};
  re2::StringPiece rest(text.data(), text.size());
  for (std::string windows, other; RE2::FindAndConsume(&rest, k_home, nullptr, &windows, nullptr, nullptr, &other);) {
    m_names[windows + other] = "USER";
  }
  rest = {text.data(), text.size()};
  for (std::string user, host; RE2::FindAndConsume(&rest, k_user_at_host, &user, &host);) {
    m_names.insert({{user, "USER"}, {host, "HOST"}});
  }
}

std::string Anonymiser::hide(std::string text) const {
  // Generic account names. They identify nobody, and the same words have other meanings in a report.
  static const RE2 k_impersonal(
      R"(.{0,2}|(?i:root|user|admin|build|runner|ubuntu|git|conda|python|(?:py)?torch|cuda|nvidia)|.*\.com)");
  text = hide_private_hosts(text);
  for (const auto& [pattern, replacement] : redactions()) RE2::GlobalReplace(&text, pattern, replacement);
  for (const auto& [name, replacement] : m_names) {
    if (RE2::FullMatch(name, k_impersonal)) continue;
    const RE2 word(fmt::format(R"((^|[^\pL\d]){}($|[^\pL\d]))", RE2::QuoteMeta(name)));
    RE2::GlobalReplace(&text, word, fmt::format(R"(\1{}\2)", replacement));
  }
  return text;
}

}  // namespace torchmake
