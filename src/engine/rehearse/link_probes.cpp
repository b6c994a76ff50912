#include <re2/re2.h>

#include "engine/rehearse/probes.hpp"
#include "host/binary/binary.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

bool is_library_file(const std::string& word) {
  static const LazyRE2 k_library = {R"([^-].*\.(?:a|so(?:\.\d+)*))"};
  return RE2::FullMatch(word, *k_library);
}

/// Rewrites -Wl and -Xlinker options so that each linker argument is a separate "-Wl,WORD".
Strings one_word_each(const Strings& command) {
  Strings words;
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (command[i] == "-Xlinker" && i + 1 < command.size() && !contains(command[i + 1], ",")) {
      words.push_back("-Wl," + command[++i]);
    } else if (command[i].starts_with("-Wl,")) {
      for (const auto& word : split(command[i].substr(4), ",")) words.push_back("-Wl," + word);
    } else {
      words.push_back(command[i]);
    }
  }
  return words;
}

void find_named_libraries(LinkProbe& link) {
  Strings folders = split(variable(current_environment(), "LIBRARY_PATH").value_or(""), ":");
  for (const auto& word : link.words) {
    if (word.starts_with("-L")) folders.insert(folders.begin(), word.substr(2));
  }
  for (const auto& word : link.words) {
    if (!word.starts_with("-l")) continue;
    const std::string stem = "lib" + word.substr(2);
    append(link.names, {word, stem + ".", "found: " + word.substr(2)});
    for (const auto& folder : folders) {
      const auto files = glob(folder, stem + ".{a,so}");
      if (!files.empty()) link.libraries.push_back(files.back());
    }
  }
}

LinkProbe link_probe(const BuildGraph& graph, std::size_t step) {
  // Options that write a file, or that refer to the project's own symbols.
  static const LazyRE2 k_own = {
      "-o|-Wl,--?(?:dependency-file|Map|out-implib|version-script|dynamic-list|require-defined|retain-symbols-file)(=.*"
      ")?"};
  const Strings words = one_word_each(graph[step].words);
  LinkProbe link{.step = step, .is_shared = contains(words, "-shared")};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string bare = word.starts_with("-Wl,") ? word.substr(4) : word;
    if (std::string value; RE2::FullMatch(word, *k_own, &value)) {
      i += value.empty() ? 1 : 0;
      continue;
    }
    const bool is_name = i > 0 && (words[i - 1].ends_with("-soname") || words[i - 1].ends_with("-exclude-libs"));
    const bool is_input = !is_name && (is_library_file(bare) || bare.ends_with(".o"));
    if (is_input && (bare.ends_with(".o") || graph.producer_of(bare) || !is_file(bare))) continue;
    const std::string stem = word.starts_with("-l") ? "lib" + word.substr(2) : "";
    if (word.starts_with("-l:") && graph.makes_name(word.substr(3))) continue;
    if (graph.makes_name(stem + ".so") || graph.makes_name(stem + ".a")) continue;
    link.words.push_back(word);
    if (!is_input) continue;
    link.libraries.push_back(bare);
    link.names.push_back(fs::path(bare).filename());
  }
  find_named_libraries(link);
  return link;
}

/// Flags that make the linker read every library and archive member. Normally it reads only those that are referenced.
Strings forcing_flags(const LinkProbe& link) {
  Strings flags = {"-Wl,--no-as-needed"};
  for (const auto& library : link.libraries) {
    if (library.ends_with(".a")) append(flags, flags_to_pull_members(library));
  }
  return flags;
}

/// Adds the identifiers by which a source would name a library's symbols. A mangled name has each after its length.
void add_identifiers(const std::string& library, std::set<std::string, std::less<>>& identifiers) {
  static const LazyRE2 k_start = {"_ZN?K?"};
  static const LazyRE2 k_length = {R"((\d{1,4}))"};
  for (const auto& symbol : defined_symbols(library)) {
    re2::StringPiece rest = symbol;
    std::string last = RE2::Consume(&rest, *k_start) ? "" : symbol;
    for (std::size_t length = 0; RE2::Consume(&rest, *k_length, &length) && length <= rest.size();) {
      last.assign(rest.data(), length);
      rest.remove_prefix(length);
    }
    identifiers.insert(last);
  }
}

/// Whether the errors concern an option or library of the real command, and not the objects that the probe omits.
bool blames_real_command(const LinkProbe& link, const std::string& messages) {
  static const LazyRE2 k_option = {
      R"((?i)(?:unrecognized|unknown|invalid|unsupported) (?:command[ -]line |-z )?(?:option|argument|linker name)|cannot find 'ld')"};
  return std::ranges::any_of(split(messages, "\n"), [&](const std::string& line) {
    const auto is_named = [&](const std::string& name) { return contains(line, name); };
    return !contains(line, "warning") &&
           (RE2::PartialMatch(line, *k_option) || std::ranges::any_of(link.names, is_named));
  });
}

/// Links these real objects without forcing flags, so that the real link would read everything that this probe reads.
void link_as_real(Waves& waves, const LinkProbe& link, Strings objects) {
  // Only an undefined versioned system symbol proves a fault. Any other symbol may be in an object that is omitted.
  static const LazyRE2 k_versioned = {R"(undefined (?:reference|symbol).*@(?:GLIBC|GLIBCXX|CXXABI)_\d)"};
  const auto attempt = [&] { return link.command(objects, waves.scratch() / "link"); };
  Output output = waves.run_probe(attempt());
  if (output.ok()) return;
  if (link.is_shared || !RE2::PartialMatch(output.err, *k_versioned)) {
    append(objects, {"-Wl,--unresolved-symbols=ignore-all", "-Wl,--allow-shlib-undefined"});
    Strings words = attempt();
    std::erase(words, "-Wl,--no-undefined");
    do {
      output = waves.run_probe(words);
    } while (!output.ok() && waves.run_possible_producers(link.step, output.err));
    if (output.ok() || contains(output.err, "undefined reference") || contains(output.err, "undefined symbol")) return;
  }
  if (blames_real_command(link, output.err))
    throw fault_of(waves.graph()[link.step], shell_join(attempt()), output.err);
}

void examine_link(Waves& waves, const LinkProbe& link) {
  link_as_real(waves, link, {});
  // That call may have built a missing library, whose error hid the errors of other libraries.
  const Output forced = waves.run_probe(link.command(forcing_flags(link), waves.scratch() / "link"));
  // The project may never use the broken part of a library. Only a link with the project's own objects can show that.
  std::set<std::string, std::less<>> identifiers;
  for (const auto& library : link.libraries) {
    if (!forced.ok() && contains(forced.err, fs::path(library).filename().string()))
      add_identifiers(library, identifiers);
  }
  Strings objects;
  for (const auto user : objects_that_mention(waves, link.step, identifiers)) {
    waves.build("a file that uses a library which may not link", {user});
    objects.push_back(waves.graph()[user].output);
    link_as_real(waves, link, objects);
  }
}

}  // namespace

Strings LinkProbe::command(const Strings& first, const fs::path& output) const {
  Strings all = words;
  all.insert(all.begin() + 1, first.begin(), first.end());
  append(all, {"-o", output});
  if (!is_shared) all.emplace_back("-Wl,--defsym=main=_start");
  return all;
}

std::vector<LinkProbe> link_probes(const BuildGraph& graph) {
  std::vector<LinkProbe> links;
  for (const auto step : graph.due(GraphStep::Kind::link)) {
    if (!graph[step].words.empty()) links.push_back(link_probe(graph, step));
  }
  return links;
}

void try_links(Waves& waves, const std::vector<LinkProbe>& links) {
  // Many links, such as those of test programs, have the same options and libraries. Each group is probed once.
  std::map<Strings, std::vector<const LinkProbe*>> alike;
  for (const auto& link : links) alike[link.words].push_back(&link);
  std::vector<Command> probes;
  probes.reserve(alike.size());
  for (const auto& [words, same] : alike) {
    const fs::path output = waves.scratch() / ("link" + std::to_string(probes.size()));
    probes.push_back(waves.probe(same.front()->command(forcing_flags(*same.front()), output)));
  }
  const auto outputs = run_together(probes, waves.jobs());
  auto output = outputs.begin();
  for (const auto& [words, same] : alike) {
    if (!output->ok()) examine_link(waves, *same.front());
    ++output;
  }
}

StepIds objects_that_mention(const Waves& waves, std::size_t link,
                             const std::set<std::string, std::less<>>& identifiers) {
  constexpr std::size_t k_enough = 4;
  static const LazyRE2 k_identifier = {R"((\w+))", RE2::Latin1};
  StepIds users;
  if (identifiers.empty()) return users;
  for (const auto step : waves.graph().smallest_first(waves.graph().objects_of(link))) {
    const std::string text = read_file(waves.graph()[step].source).value_or("");
    re2::StringPiece rest = text;
    bool mentions = false;
    for (std::string word; !mentions && RE2::FindAndConsume(&rest, *k_identifier, &word);)
      mentions = identifiers.contains(word);
    if (mentions && waves.can_run_early(step)) users.push_back(step);
    if (users.size() == k_enough) break;
  }
  return users;
}

}  // namespace torchmake
