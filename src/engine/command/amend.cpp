#include "engine/command/amend.hpp"

#include <re2/re2.h>

#include "core/model/words.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {
namespace {

Language compiled_language(const Strings& command) {
  if (!contains(command, "-c")) return Language::other;
  if (calls_nvcc(command)) return Language::cuda;
  for (const auto& word : command) {
    const Language language = word.starts_with('-') ? Language::other : language_of_file(word);
    if (language == Language::c || language == Language::cxx) return language;
  }
  return Language::other;
}

/// Orders the standards by their years, drafts such as 1z and 2a included.
int standard_year(const std::string& name) {
  static const std::map<std::string, int> k_years = {{"98", -2}, {"0x", 11}, {"1y", 14}, {"1z", 17},
                                                     {"2a", 20}, {"2b", 23}, {"2c", 26}};
  return k_years.contains(name) ? k_years.at(name) : static_cast<int>(parse_integer(name).value_or(0));
}

void raise_standard(Strings& command, const std::string& minimum, Language language) {
  // nvcc also takes the standard as a word of its own, after --std.
  static const LazyRE2 k_standard = {R"(((?:--?std=)?(?:c|gnu)\+\+)(\d\w))"};
  bool is_named = false;
  for (auto& word : command) {
    std::string flag;
    std::string standard;
    if (!RE2::FullMatch(word, *k_standard, &flag, &standard)) continue;
    is_named = true;
    if (standard_year(standard) < standard_year(minimum)) word = flag + minimum;
  }
  if (!is_named) command.push_back((language == Language::cuda ? "-std=c++" : "-std=gnu++") + minimum);
}

void redefine_macro(Strings& command, const std::string& definition) {
  const std::string name = definition.substr(0, definition.find('='));
  bool is_defined = false;
  for (auto& word : command) {
    if (word.substr(0, word.find('=')) != name) continue;
    word = definition;
    is_defined = true;
  }
  if (!is_defined) command.push_back(definition);
}

}  // namespace

bool is_amendment(const std::string& amendment) {
  static const LazyRE2 k_forms = {
      R"((?:-include|--pre-include) \w+(?:/\w+\.h)?|-std=c\+\+\d\d|-D\w+(?:=\w+)?|-Wno-(?:error=)?[\w+-]+)"};
  return RE2::FullMatch(amendment, *k_forms);
}

Strings amend_command(Strings command, const Strings& amendments) {
  const Language language = amendments.empty() ? Language::other : compiled_language(command);
  if (language == Language::other) return command;
  for (const auto& amendment : amendments) {
    const Strings words = split(amendment, " ");
    const bool is_cuda = language == Language::cuda;
    if (amendment.starts_with("-D")) {
      redefine_macro(command, amendment);
    } else if (amendment.starts_with("-W")) {
      // Added last, so that it overrides the project's -Werror.
      command.push_back(is_cuda ? "-Xcompiler=" + amendment : amendment);
    } else if (amendment.starts_with("-std=")) {
      if (language != Language::c) raise_standard(command, amendment.substr(amendment.size() - 2), language);
    } else if (is_cuda || (language == Language::cxx && words.front() == "-include")) {
      append(command, words);
    }
  }
  return command;
}

Strings object_altering_amendments(const Strings& amendments) {
  Strings altering = amendments;
  std::erase_if(altering, [](const std::string& flag) { return !flag.starts_with("-D") && !flag.starts_with("-std"); });
  return altering;
}

}  // namespace torchmake
