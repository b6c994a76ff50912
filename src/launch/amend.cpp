#include "launch/amend.hpp"

#include <re2/re2.h>

#include "sys/files.hpp"

namespace torchmake {
namespace {

enum class SourceLanguage { none, c, cxx, cuda };

SourceLanguage compiled_language(const Strings& command) {
  static const LazyRE2 k_cxx = {R"(\.(?:cc|cpp|cxx|c\+\+|C))"};
  if (std::ranges::count(command, "-c") == 0) return SourceLanguage::none;
  // A cache may come before the compiler.
  for (std::size_t i = 0; i < command.size() && !command[i].starts_with('-'); ++i) {
    if (fs::path(command[i]).filename().string().starts_with("nvcc")) return SourceLanguage::cuda;
  }
  for (const auto& word : command) {
    const std::string extension = word.starts_with('-') ? "" : fs::path(word).extension();
    if (extension == ".c") return SourceLanguage::c;
    if (RE2::FullMatch(extension, *k_cxx)) return SourceLanguage::cxx;
  }
  return SourceLanguage::none;
}

/// Orders the standards by their years, drafts such as 1z and 2a included.
int standard_year(const std::string& name) {
  static const std::map<std::string, int> k_years = {{"98", -2}, {"0x", 11}, {"1y", 14}, {"1z", 17},
                                                     {"2a", 20}, {"2b", 23}, {"2c", 26}};
  return k_years.contains(name) ? k_years.at(name) : static_cast<int>(parse_integer(name).value_or(0));
}

void raise_standard(Strings& command, const std::string& wanted, SourceLanguage language) {
  // nvcc also takes the standard as a word of its own, after --std.
  static const LazyRE2 k_standard = {R"(((?:--?std=)?(?:c|gnu)\+\+)(\d\w))"};
  bool is_named = false;
  for (auto& word : command) {
    std::string flag;
    std::string standard;
    if (!RE2::FullMatch(word, *k_standard, &flag, &standard)) continue;
    is_named = true;
    if (standard_year(standard) < standard_year(wanted)) word = flag + wanted;
  }
  if (!is_named) command.push_back((language == SourceLanguage::cuda ? "-std=c++" : "-std=gnu++") + wanted);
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

Strings amend_command(Strings command, const Repairs& repairs) {
  const SourceLanguage language = repairs.amendments.empty() ? SourceLanguage::none : compiled_language(command);
  if (language == SourceLanguage::none) return command;
  for (const auto& amendment : repairs.amendments) {
    const Strings words = split(amendment, " ");
    const bool is_cuda = language == SourceLanguage::cuda;
    if (amendment.starts_with("-D")) {
      redefine_macro(command, amendment);
    } else if (amendment.starts_with("-W")) {
      // Last, so that it outranks the project's -Werror.
      command.push_back(is_cuda ? "-Xcompiler=" + amendment : amendment);
    } else if (amendment.starts_with("-std=")) {
      if (language != SourceLanguage::c) raise_standard(command, amendment.substr(amendment.size() - 2), language);
    } else if (is_cuda || (language == SourceLanguage::cxx && words.front() == "-include")) {
      command.insert(command.end(), words.begin(), words.end());
    }
  }
  return command;
}

Strings object_altering_amendments(const Repairs& repairs) {
  Strings altering = repairs.amendments;
  std::erase_if(altering, [](const std::string& flag) { return !flag.starts_with("-D") && !flag.starts_with("-std"); });
  return altering;
}

}  // namespace torchmake
