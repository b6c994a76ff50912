#include "engine/command/build_tool.hpp"

#include <map>

#include "sys/environment.hpp"

namespace torchmake {

BuildToolCall::BuildToolCall(Command given)
    : command(std::move(given)),
      is_ninja(contains(fs::path(command.arguments.front()).filename().string(), "ninja")),
      folder(command.folder) {
  static const std::map<std::string, char> k_long_names = {
      {"--jobs", 'j'},    {"--directory", 'C'},  {"--file", 'f'},     {"--version", 'h'}, {"--help", 'h'},
      {"--dry-run", 'n'}, {"--just-print", 'n'}, {"--question", 'n'}, {"-h", 'h'}};
  const Strings& words = command.arguments;
  for (std::size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    const std::string& word = words[i];
    if (word.size() < 2 || !word.starts_with('-')) continue;
    const std::string_view with_value = is_ninja ? "Cfjkldtw" : "CfjIoWl";
    // Letters without a value may be grouped, as in -vj8.
    std::size_t at = std::min(word.find_first_of(with_value, 1), word.size());
    char letter = at < word.size() ? word[at] : '\0';
    if (word.starts_with("--") || word == "-h") {
      at = std::min(word.find('='), word.size());
      const auto known = k_long_names.find(word.substr(0, at));
      letter = known == k_long_names.end() ? '\0' : known->second;
    } else if (word.substr(0, at).find_first_of(is_ninja ? "n" : "nqv") != std::string::npos) {
      builds = false;
    }
    if (letter == 'h' || letter == 'n' || letter == 't') builds = false;
    if (letter != 'C' && letter != 'f' && letter != 'j') continue;
    const std::size_t first = i;
    std::string value = word.substr(std::min(at + 1, word.size()));
    // Make's -j may stand alone, and then sets no limit.
    if (value.empty() && i + 1 < words.size() && (letter != 'j' || parse_integer(words[i + 1]))) value = words[++i];
    m_options.push_back({letter, first, i});
    if (letter == 'C') folder = real_path(folder / value);
    if (letter == 'f') manifest = value;
    if (letter == 'j') m_jobs = parse_integer(value).value_or(0);
  }
}

Strings BuildToolCall::without(char letter) const {
  Strings words = command.arguments;
  // From the last to the first, so that the places of the others stay right.
  for (std::size_t left = m_options.size(); left > 0; --left) {
    const Option* option = &m_options[left - 1];
    if (option->letter != letter) continue;
    const std::string word = words[option->first];
    const auto at = words.erase(words.begin() + static_cast<std::ptrdiff_t>(option->first),
                                words.begin() + static_cast<std::ptrdiff_t>(option->last) + 1);
    if (!word.starts_with("--") && word[1] != letter) words.insert(at, word.substr(0, word.find(letter)));
  }
  return words;
}

Strings BuildToolCall::with_jobs(int count) const {
  Strings words = without('j');
  words.insert(words.begin() + 1, {"-j", std::to_string(count)});
  return words;
}

Strings BuildToolCall::with_at_most_jobs(int most) const {
  // Without -j, Ninja runs more jobs than there are cores. Make runs one, or as many as MAKEFLAGS says. A Make below
  // another one shares that one's jobs.
  const std::string flags = variable(command.environment.value_or(Variables{}), "MAKEFLAGS").value_or("");
  std::optional<long long> asked = m_jobs;
  if (!asked && is_ninja) asked = affinity_cores().value_or(most) + 2;
  if (!asked && !flags.empty() && !contains(flags, "--jobserver"))
    asked = BuildToolCall({concatenated({"make"}, split(flags, " "))}).m_jobs;
  return asked && (*asked <= 0 || *asked > most) ? with_jobs(most) : command.arguments;
}

Strings BuildToolCall::with_manifest(const fs::path& file) const {
  Strings words = without('f');
  words.insert(words.begin() + 1, {"-f", file});
  return words;
}

Command BuildToolCall::query(const Strings& arguments) const {
  return {concatenated({command.arguments.front(), "-f", manifest}, arguments), command.environment, folder};
}

}  // namespace torchmake
