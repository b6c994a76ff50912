#include <span>
#include <utility>

#include "core/model/words.hpp"
#include "engine/command/include_walk.hpp"
#include "engine/rehearse/probes.hpp"

namespace torchmake {
namespace {

/// The search path, from what the compiler prints under -v.
std::vector<IncludeWalker::Folder> listed_folders(const CompileCommand& command, const std::string& listing) {
  const std::string flags = join(command.flags, " ");
  std::vector<IncludeWalker::Folder> folders;
  bool is_listing = false;
  for (const auto& line : split(listing, "\n")) {
    if (!line.starts_with(' ')) {
      is_listing = line.ends_with("search starts here:");
    } else if (is_listing) {
      folders.push_back({command.path(line.substr(1)), contains(flags, line.substr(1))});
    }
  }
  return folders;
}

/// Reads the sources of one set of flags as if they were one file, so that each header is read once.
void scan_set(const BuildGraph& graph, const StepIds& set, const Output& listing, SourceLibrary& library,
              IncludeScan& scan) {
  const auto folders = listed_folders(*graph[set.front()].compile, listing.err);
  if (!listing.ok() || folders.empty()) return;
  IncludeWalker walker(library, folders);
  IncludeWalk walk{.knows_system_macros = true};
  for (const auto& line : split(listing.out, "\n")) {
    if (const Strings words = split(line, " ("); words.size() > 1) walk.define(library.macro(words[1]));
  }
  for (const auto step : set) {
    const std::size_t known = walk.files.size();
    if (const auto source = library.find(graph[step].source)) walker.visit(*source, walk);
    for (const auto file : std::span(walk.files).subspan(known))
      scan.readers.try_emplace(library.file(file).path.lexically_normal(), step);
    for (const auto& name : std::exchange(walk.missing, {})) {
      if (!graph.makes_name(fs::path(name).filename())) scan.missing.try_emplace(name, step);
    }
  }
}

Command ask_for_listing(const Waves& waves, std::size_t step) {
  CompileCommand command = with_probe_source(waves, step, "\n", "listing");
  Strings words = concatenated({command.compiler}, command.flags);
  if (calls_nvcc(words)) {
    // nvcc can preprocess for only one architecture at a time.
    for (auto word = words.begin(); word != words.end();) {
      const bool takes_value = (*word == "-gencode" || *word == "--generate-code") && word + 1 != words.end();
      const bool is_arch = word->starts_with("-gencode") || word->starts_with("--generate-code");
      word = is_arch ? words.erase(word, word + (takes_value ? 2 : 1)) : word + 1;
    }
    append(words, {"-Xcompiler", "-dM,-v"});
  } else {
    append(words, {"-dM", "-v"});
  }
  append(words, {"-E", command.source});
  return waves.probe(words);
}

}  // namespace

IncludeScan scan_includes(const Waves& waves, const std::vector<StepIds>& sets) {
  const BuildGraph& graph = waves.graph();
  std::vector<const StepIds*> asked;
  std::vector<Command> questions;
  for (const auto& set : sets) {
    if (!graph[set.front()].compile) continue;
    asked.push_back(&set);
    questions.push_back(ask_for_listing(waves, set.front()));
  }
  const auto listings = run_together(questions, waves.jobs());
  IncludeScan scan;
  SourceLibrary library;
  for (std::size_t i = 0; i < asked.size(); ++i) scan_set(graph, *asked[i], listings[i], library, scan);
  return scan;
}

}  // namespace torchmake
