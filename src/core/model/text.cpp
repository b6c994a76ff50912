#include "core/model/text.hpp"

#include <cctype>
#include <charconv>

namespace torchmake {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector edits(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
  for (std::size_t i = 0; i <= left.size(); ++i) {
    for (std::size_t j = 0; j <= right.size(); ++j) {
      std::size_t& least = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view k_space = " \t\r\n";
  const auto first = text.find_first_not_of(k_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(k_space) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const auto& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::optional<long long> parse_integer(std::string_view text) {
  text = trim(text);
  long long value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("_-+=.,/:@%", std::string(1, static_cast<char>(letter)));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return std::string("'").append(replace_all(word, "'", R"('\'')")).append("'");
}

std::string shell_join(const Strings& words) {
  Strings quoted;
  std::ranges::transform(words, std::back_inserter(quoted), shell_quote);
  return join(quoted, " ");
}

std::optional<std::string> likely_meant(std::string_view typed, const Strings& known) {
  std::optional<std::string> best;
  std::size_t too_many = typed.size() > 4 ? 3 : 2;
  for (const auto& word : known) {
    if (std::max(word.size(), typed.size()) - std::min(word.size(), typed.size()) >= too_many) continue;
    if (const std::size_t edits = edit_distance(lower_case(typed), lower_case(word)); edits < too_many) {
      best = word;
      too_many = edits;
    }
  }
  return best;
}

}  // namespace torchmake
