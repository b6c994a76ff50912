#include "engine/command/compile_command.hpp"

#include <set>

#include "core/model/words.hpp"

namespace torchmake {
namespace {

/// Flags whose next word could be taken for a source file or for another flag.
const std::set<std::string_view> k_flags_with_value = {
    "-D",       "-U",     "-I",      "-isystem",       "-iquote",    "-idirafter",         "-imacros", "-x",
    "-Xclang",  "-mllvm", "-Xptxas", "-Xpreprocessor", "-Xcompiler", "--compiler-options", "-Xcudafe", "-Xfatbin",
    "-Xlinker", "-ccbin", "--param", "-Xassembler",    "-gencode",   "--generate-code"};

bool is_cmake_pch(std::string_view word) { return word.ends_with("/cmake_pch.hxx"); }

}  // namespace

Language language_of_file(const fs::path& file) {
  const std::string extension = file.extension();
  if (extension == ".cpp" || extension == ".cc" || extension == ".cxx" || extension == ".c++" || extension == ".C")
    return Language::cxx;
  if (extension == ".cu" || extension == ".hip") return Language::cuda;
  return extension == ".c" ? Language::c : Language::other;
}

Strings CompileCommand::values(std::string_view flag) const {
  Strings found;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == flag && i + 1 < flags.size()) {
      found.push_back(flags[++i]);
    } else if (flags[i].starts_with(flag)) {
      found.push_back(flags[i].substr(flag.size()));
    }
  }
  return found;
}

Strings CompileCommand::words() const {
  Strings all = {compiler};
  for (const auto& header : forced_headers) append(all, {"-include", header});
  append(all, flags);
  append(all, dependency_flags);
  append(all, {"-c", source, "-o", output});
  return all;
}

std::optional<CompileCommand> parse_compile(const Strings& words, const fs::path& folder) {
  if (!contains(words, "-c")) return std::nullopt;
  CompileCommand command{.folder = folder, .compiler = words.front()};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_next = i + 1 < words.size();
    if (word == "-c") continue;
    if (word.starts_with('@')) return std::nullopt;
    if (word == "-o" && has_next) {
      command.output = words[++i];
    } else if (word == "-include" && has_next) {
      command.forced_headers.push_back(words[++i]);
    } else if ((word == "-MF" || word == "--dependency-output") && has_next) {
      // nvcc takes both spellings, and ccache before 4.14 only the short ones.
      command.dependency_file = words[++i];
      append(command.dependency_flags, {"-MF", command.dependency_file});
    } else if ((word == "-MT" || word == "-MQ") && has_next) {
      append(command.dependency_flags, {word, words[++i]});
    } else if (word == "-MD" || word == "--generate-dependencies-with-compile") {
      command.lists_system_headers = true;
      command.dependency_flags.emplace_back("-MD");
    } else if (word == "-MMD" || word == "-MP") {
      command.dependency_flags.push_back(word);
    } else if (k_flags_with_value.contains(word) && has_next) {
      append(command.flags, {word, words[++i]});
    } else if (word.starts_with('-') || language_of_file(word) == Language::other) {
      command.flags.push_back(word);
    } else if (command.source.empty()) {
      command.source = word;
    } else {
      return std::nullopt;
    }
  }
  if (command.source.empty() || command.output.empty()) return std::nullopt;
  const Strings named = command.values("-x");
  command.language = language_of_file(command.source);
  if (!named.empty() && named.back() != "c++" && named.back() != "c") command.language = Language::cuda;
  if (calls_nvcc(words)) command.language = Language::cuda;
  return command;
}

std::optional<Strings> without_cmake_pch(const Strings& words) {
  Strings result;
  bool replaced = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto at = [&](std::size_t offset) { return i + offset < words.size() ? words[i + offset] : ""; };
    const bool for_clang = at(0) == "-Xclang" && at(2) == "-Xclang";
    if (for_clang && at(1) == "-include-pch" && at(3).ends_with("/cmake_pch.hxx.pch")) {
      i += 3;
    } else if (const std::size_t last = for_clang ? 3 : 1;
               at(for_clang ? 1 : 0) == "-include" && is_cmake_pch(at(last))) {
      for (const auto& line : split(read_file(at(last)).value_or(""), "\n")) {
        const Strings parts = split(line, "\"<>");
        if (parts.size() == 2 && parts[0] == "#include ") append(result, {"-include", parts[1]});
      }
      replaced = true;
      i += last;
    } else {
      result.push_back(words[i]);
    }
  }
  return replaced ? std::optional(result) : std::nullopt;
}

fs::path forwarded_source(const fs::path& source) {
  constexpr std::uintmax_t k_longest_line = 1000;
  if (std::error_code unknown; fs::file_size(source, unknown) > k_longest_line) return source;
  const Strings parts = split(trim(read_file(source).value_or("")), "\"");
  const bool forwards = parts.size() == 2 && parts[0] == "#include " && parts[1].starts_with('/') &&
                        language_of_file(parts[1]) == language_of_file(source);
  return forwards ? fs::path(parts[1]).lexically_normal() : source;
}

fs::path plain_path(const fs::path& path) {
  fs::path plain = path.lexically_normal();
  std::error_code absent;
  return plain == path || fs::equivalent(plain, path, absent) ? plain : real_path(path);
}

int nvcc_threads(const CompileCommand& command, int cores) {
  const Strings asked = concatenated(command.values("--threads"), command.values("-t"));
  long long threads = 1;
  for (const auto& value : asked) threads = parse_integer(replace_all(value, "=", "")).value_or(threads);
  const auto targets = static_cast<int>(command.values("-gencode").size() + command.values("--generate-code").size());
  return std::clamp(threads == 0 ? cores : static_cast<int>(threads), 1, std::max(targets, 1));
}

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
