#include "engine/command/dependency_file.hpp"

#include <algorithm>

namespace torchmake {

DependencyFile DependencyFile::parse(std::string_view text) {
  const auto colon = std::min(text.find(": "), text.find(":\n"));
  if (colon == std::string_view::npos) return {};
  DependencyFile file{.target = std::string(text.substr(0, colon)), .inputs = {""}};
  for (std::size_t i = colon + 1; i < text.size() && text[i] != '\n'; ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if ((text[i] == '\\' && (next == ' ' || next == '#' || next == ':')) || (text[i] == '$' && next == '$')) {
      file.inputs.back() += text[++i];
    } else if (text[i] == ' ' || text[i] == '\t' || (text[i] == '\\' && next == '\n')) {
      if (text[i] == '\\') ++i;
      file.inputs.emplace_back();
    } else {
      file.inputs.back() += text[i];
    }
  }
  std::erase(file.inputs, "");
  return file;
}

std::string DependencyFile::text() const {
  std::string rule = target + ":";
  for (const auto& input : inputs)
    rule += " \\\n " + replace_all(replace_all(replace_all(input, " ", "\\ "), "#", "\\#"), "$", "$$");
  return rule + "\n";
}

}  // namespace torchmake
