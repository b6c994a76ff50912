#include "core/model/words.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cctype>
#include <utility>

namespace torchmake {
namespace {

/// When `for_shell` is false, only quotes, backslashes and spaces are special, and the result is a single command.
std::optional<std::vector<Strings>> split_commands(std::string_view line, bool for_shell) {
  std::vector<Strings> commands(1);
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const char next = i + 1 < line.size() ? line[i + 1] : ' ';
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r')) {
      in_word = false;
      continue;
    }
    if (for_shell && quote == 0 && c == '&' && next == '&') {
      commands.emplace_back();
      in_word = false;
      ++i;
      continue;
    }
    const std::string_view special = quote == 0 ? "$`|&;<>()*" : quote == '"' ? "$`" : "";
    if (for_shell && contains(special, {&c, 1})) return std::nullopt;
    if (!std::exchange(in_word, true)) commands.back().emplace_back();
    std::string& word = commands.back().back();
    if (c == '\\' && (quote == 0 || (quote == '"' && contains("$`\"\\", {&next, 1})))) {
      word += next;
      ++i;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      word += c;
    }
  }
  return commands;
}

}  // namespace

Strings shell_words(std::string_view text) {
  return split_commands(text, false).value_or(std::vector<Strings>(1)).front();
}

std::optional<std::vector<Strings>> simple_commands(std::string_view line) { return split_commands(line, true); }

std::string percent_decoded(std::string_view url) {
  static const LazyRE2 k_escape = {"(.*?)%([0-9a-fA-F]{2})", RE2::Latin1};
  re2::StringPiece rest(url.data(), url.size());
  std::string result;
  std::string before;
  for (int code = 0; RE2::Consume(&rest, *k_escape, &before, RE2::Hex(&code));) {
    result.append(before).push_back(static_cast<char>(code));
  }
  return result.append(rest.data(), rest.size());
}

std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char letter : bytes) {
    const auto code = static_cast<unsigned char>(letter);
    text += std::isalnum(code) != 0 || contains("/._-", {&letter, 1}) ? std::string(1, letter)
                                                                      : fmt::format("%{:02X}", code);
  }
  return text;
}

Strings without_launchers(Strings words) {
  static const LazyRE2 k_launcher = {"(?:.*/)?(?:launch|s?ccache|distcc|icecc|buildcache)", RE2::Latin1};
  while (words.size() > 1 && RE2::FullMatch(words.front(), *k_launcher)) words.erase(words.begin());
  return words;
}

bool calls_nvcc(const Strings& words) {
  const Strings command = without_launchers(words);
  return !command.empty() && contains(command.front().substr(command.front().rfind('/') + 1), "nvcc");
}

bool names_this_machine(const Strings& words) {
  static const LazyRE2 k_native = {R"(-(?:march|mcpu|mtune|arch|gpu-architecture|offload-arch)[= ]native\b)",
                                   RE2::Latin1};
  return RE2::PartialMatch(join(words, " "), *k_native);
}

}  // namespace torchmake
