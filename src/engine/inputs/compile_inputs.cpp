#include "engine/inputs/compile_inputs.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// Replaces GCC's `@file` and nvcc's `--options-file file` with the words in the file, and lists the files.
Strings with_response_files(const Strings& words, const fs::path& folder, Strings& files) {
  constexpr std::size_t k_most_files = 100;  // A file may name itself.
  Strings result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    std::string name = word.starts_with('@') ? word.substr(1) : "";
    if (word.starts_with("--options-file=") || word.starts_with("-optf=")) name = word.substr(word.find('=') + 1);
    if ((word == "--options-file" || word == "-optf") && i + 1 < words.size()) name = words[++i];
    const auto text = name.empty() || files.size() > k_most_files ? std::nullopt : read_file(folder / name);
    if (text) files.push_back(name);
    append(result, text ? with_response_files(shell_words(*text), folder, files) : Strings{word});
  }
  return result;
}

std::string word_after(const Strings& words, std::string_view flag) {
  const auto found = std::find(words.rbegin(), words.rend(), flag);
  return found == words.rend() || found == words.rbegin() ? "" : *(found - 1);
}

/// nvcc runs a host compiler, which is gcc unless the command or a variable names another.
std::string host_compiler(const Strings& words, const Variables& environment) {
  static const LazyRE2 k_named = {R"((?:^|\n)(?:-ccbin|--compiler-bindir)[=\n]([^\n]+))", RE2::Latin1};
  std::string name = variable(environment, "NVCC_CCBIN").value_or("gcc");
  RE2::PartialMatch(join(words, "\n"), *k_named, &name);
  return is_folder(name) ? name + "/gcc" : name;
}

}  // namespace

std::optional<CompileInputs> inputs_of(const Command& call) {
  CompileInputs inputs{.call = call};
  std::ranges::replace(inputs.call.arguments, std::string("-MMD"), std::string("-MD"));
  const Strings words = with_response_files(inputs.call.arguments, call.folder, inputs.named_files);
  const std::string output = word_after(words, "-o");
  if (!(contains(words, "-c") || contains(words, "-dc") || contains(words, "--device-c")) || output.empty())
    return std::nullopt;
  inputs.object = (call.folder / output).lexically_normal();
  inputs.compile = parse_compile(without_cmake_pch(words).value_or(words), call.folder);
  inputs.reads_headers = std::ranges::any_of(words, [](const std::string& word) {
    return !word.starts_with('-') && (language_of_file(word) != Language::other || word.ends_with(".S"));
  });

  std::string listing = inputs.compile ? inputs.compile->dependency_file : word_after(words, "-MF");
  const bool asks_for_list = contains(words, "-MD") || contains(words, "--generate-dependencies-with-compile");
  static const LazyRE2 k_other_list = {R"((?:^|,)(?:-MMD|-MD,|-MF.|--generate-nonsystem-dep))", RE2::Latin1};
  const bool has_other_list =
      std::ranges::any_of(words, [](const std::string& word) { return RE2::PartialMatch(word, *k_other_list); });
  if (asks_for_list && listing.empty()) listing = fs::path(output).replace_extension(".d");
  if (listing.empty() && !has_other_list && inputs.reads_headers) {
    listing = output + ".torchmake.d";
    append(inputs.call.arguments, {"-MD", "-MF", listing});
    inputs.adds_dependency_file = true;
  }
  if (!listing.empty()) inputs.dependency_file = call.folder / listing;
  inputs.lists_every_header = inputs.adds_dependency_file || (asks_for_list && !has_other_list);

  inputs.programs = {without_launchers(words).front()};
  if (calls_nvcc(words)) inputs.programs.push_back(host_compiler(words, call.environment.value()));
  for (auto& program : inputs.programs) {
    if (contains(program, "/")) program = call.folder / program;
  }
  // Flags such as -specs=FILE and -fprofile-use=FILE name inputs that no dependency file lists.
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with("-D") || (word.starts_with('-') && !contains(word, "="))) continue;
    const std::string name = word.starts_with('-') ? word.substr(word.rfind('=') + 1) : word;
    const bool is_output = name == output || name == listing || words[i - 1] == "-MT" || words[i - 1] == "-MQ";
    if (!is_output && is_file(call.folder / name)) inputs.named_files.push_back(name);
  }
  return inputs;
}

std::optional<CompileInputs> link_inputs_of(const Command& call) {
  CompileInputs inputs{.call = call, .reads_headers = false, .is_link = true};
  const Strings words = with_response_files(call.arguments, call.folder, inputs.named_files);
  const std::string output = word_after(words, "-o");
  if (contains(words, "-c") || output.empty()) return std::nullopt;
  inputs.object = (call.folder / output).lexically_normal();
  // Linker scripts and archives may also come after -Wl, or after an equals sign.
  const CompileCommand link{.flags = split(join({words.begin() + 1, words.end()}, ","), ",=")};
  Strings names = link.flags;
  for (const auto& folder : link.values("-L")) {
    for (const auto& library : link.values("-l")) names.push_back(fmt::format("{}/lib{}.a", folder, library));
  }
  static const LazyRE2 k_followed = {R"(^-|\.so(\.\d+)*$|\.(d|map)$)", RE2::Latin1};
  const bool is_build_folder = is_file(call.folder / "CMakeCache.txt");
  for (const auto& name : names) {
    const fs::path file = (call.folder / name).lexically_normal();
    const bool is_made_here = is_below(file, {call.folder}) && (is_build_folder || name.ends_with(".o"));
    if (!is_made_here && file != inputs.object && !RE2::PartialMatch(name, *k_followed) && is_file(file))
      inputs.named_files.push_back(name);
  }
  return inputs;
}

std::string compiler_variables(const Variables& environment, bool for_link) {
  static const NameSet k_link_names("data/build/inputs.toml", "link_variables");
  static const NameSet k_names("data/build/inputs.toml", "variables");
  std::string text;
  for (const auto& [name, value] : environment) {
    if (!value.empty() && (for_link ? k_link_names : k_names).contains(name))
      text += fmt::format("{}={}\n", name, value);
  }
  return text;
}

const Strings& SearchPaths::of(const CompileInputs& inputs) {
  static const Strings k_none;
  if (!inputs.compile) return k_none;
  // Leaving out the flags that cannot move a folder lets many compiles share one answer.
  static const LazyRE2 k_unrelated = {
      R"(-(?:[DU].+|O.*|g[0-3]?|W[^p].*|Wp[^,].*|std=.*|f(?:debug|file)-prefix-map=.*))", RE2::Latin1};
  Strings flags;
  for (const auto& flag : inputs.compile->flags) {
    const bool is_value = !flags.empty() && (flags.back().starts_with("-X") || flags.back().ends_with("-options"));
    if (is_value || !RE2::FullMatch(flag, *k_unrelated)) flags.push_back(flag);
  }
  const Variables& environment = inputs.call.environment.value();
  const std::string key =
      fmt::format("{}\n{}\n{} {} {}\n{}{}", inputs.call.folder.string(), inputs.compile->compiler,
                  fs::path(inputs.compile->source).extension().string(), inputs.compile->forced_headers.empty(),
                  shell_join(flags), compiler_variables(environment), variable(environment, "PATH").value_or(""));
  const auto [known, is_new] = m_answers.try_emplace(key);
  Answer& answer = known->second;
  const auto absent_end = answer.folders.begin() + static_cast<std::ptrdiff_t>(answer.absent);
  if (is_new || std::any_of(answer.folders.begin(), absent_end, [](const auto& each) { return is_folder(each); }))
    answer = ask(inputs, flags);
  return answer.folders;
}

SearchPaths::Answer SearchPaths::ask(const CompileInputs& inputs, const Strings& flags) const {
  const CompileCommand& compile = *inputs.compile;
  const bool is_nvcc = calls_nvcc(inputs.call.arguments);
  // For a .cpp file, nvcc passes the same folders to the host compiler, and does not read CUDA's headers.
  const fs::path empty = m_scratch / ("empty" + (is_nvcc ? ".cpp" : fs::path(compile.source).extension().string()));
  Command question = inputs.call;
  question.arguments = concatenated(concatenated({compile.compiler}, flags), {"-E", empty});
  append(question.arguments, is_nvcc ? Strings{"-Xcompiler", "-v"} : Strings{"-v"});
  question.environment.value()["LC_ALL"] = "C";
  std::string printed;
  try {
    write_file(empty, "");
    printed = capture(question, std::chrono::minutes(1)).err;
  } catch (const SystemError&) {
    printed.clear();
  }

  Strings absent;
  Strings present;
  bool is_in_list = false;
  for (const auto& line : split(printed, "\n")) {
    if (line.starts_with("ignoring nonexistent directory \"")) absent.push_back(split(line, "\"").back());
    if (is_in_list && line.starts_with(' ')) present.push_back(line.substr(1));
    is_in_list = line.ends_with(" search starts here:") || (is_in_list && line.starts_with(' '));
  }
  // A compiler that does not answer is taken to search the folders that its command names.
  if (present.empty())
    present = concatenated(concatenated(compile.values("-iquote"), compile.values("-I")), compile.values("-isystem"));
  // The file that -include names is first looked for in the working folder.
  if (!compile.forced_headers.empty()) present.insert(present.begin(), ".");
  Answer answer{concatenated(absent, present), absent.size()};
  for (auto& folder : answer.folders) folder = compile.folder / folder;
  return answer;
}

}  // namespace torchmake
