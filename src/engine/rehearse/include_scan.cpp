#include <unordered_map>
#include <unordered_set>

#include "core/model/words.hpp"
#include "engine/command/directives.hpp"
#include "engine/rehearse/graph.hpp"
#include "engine/rehearse/probes.hpp"

namespace torchmake {
namespace {

/// What all sets of flags share: the files' directives, and the folders' entries.
class ScannedFiles {
 public:
  const std::vector<Directive>& directives(const std::string& file) {
    const auto [known, is_new] = m_directives.try_emplace(file);
    if (is_new) known->second = outline_source(read_file(file).value_or("")).directives;
    return known->second;
  }

  bool exists(const std::string& file) {
    const auto [known, is_new] = m_exists.try_emplace(file);
    if (is_new) known->second = is_file(file);
    return known->second;
  }

 private:
  std::unordered_map<std::string, std::vector<Directive>> m_directives;
  std::unordered_map<std::string, bool> m_exists;
};

/// Reads the sources of one set of flags as if they were one file, so that each header is read once.
class SetWalk {
 public:
  /// `listing` is the compiler's own, of its macros and its search path.
  SetWalk(const BuildGraph& graph, const CompileCommand& command, const Output& listing, ScannedFiles& files,
          IncludeScan& scan)
      : m_graph(graph), m_files(files), m_scan(scan) {
    for (const auto& line : split(listing.out, "\n")) {
      if (const Strings words = split(line, " ("); words.size() > 1) m_macros[words[1]] = Truth::yes;
    }
    const std::string flags = join(command.flags, " ");
    bool is_listing = false;
    for (const auto& line : split(listing.err, "\n")) {
      if (!line.starts_with(' ')) {
        is_listing = line.ends_with("search starts here:");
      } else if (is_listing) {
        m_folders.emplace_back(command.path(line.substr(1)), contains(flags, line.substr(1)));
      }
    }
  }

  void read_source(std::size_t step) {
    m_step = step;
    if (!m_folders.empty()) visit(m_graph[step].source);
  }

 private:
  void follow(const Directive& include, const std::string& file) {
    if (include.name.starts_with('/') || include.kind == Directive::Kind::include_beside) {
      const std::string beside = (fs::path(file).parent_path() / include.name).lexically_normal();
      if (m_files.exists(beside)) return visit(beside);
    }
    if (!m_searched.insert(include.name).second) return;
    for (const auto& [folder, is_named] : m_folders) {
      const std::string header = folder + "/" + include.name;
      if (!m_files.exists(header)) continue;
      // The compiler's own headers are taken to be whole.
      if (is_named) visit(fs::path(header).lexically_normal());
      return;
    }
    if (!m_graph.makes_name(fs::path(include.name).filename())) m_scan.missing.try_emplace(include.name, m_step);
  }

  void visit(const std::string& file) {
    using enum Directive::Kind;
    if (!m_visited.insert(file).second) return;
    m_scan.readers.try_emplace(file, m_step);
    Branches branches;
    for (const auto& directive : m_files.directives(file)) {
      branches.follow(directive, [&](std::size_t term) {
        const auto macro = m_macros.find(directive.tested[term]);
        return macro == m_macros.end() ? Truth::no : macro->second;
      });
      const auto kind = directive.kind;
      const Truth active = branches.active();
      if ((kind == define || kind == undefine) && active != Truth::no) {
        m_macros[directive.name] = kind == define ? active : negated(active);
      } else if ((kind == include || kind == include_beside) && active == Truth::yes) {
        follow(directive, file);
      }
    }
  }

  const BuildGraph& m_graph;
  ScannedFiles& m_files;
  IncludeScan& m_scan;
  std::size_t m_step = 0;
  std::vector<std::pair<std::string, bool>> m_folders;  ///< With whether the command names it.
  std::unordered_map<std::string, Truth> m_macros;
  std::unordered_set<std::string> m_searched;
  std::unordered_set<std::string> m_visited;
};

Command ask_for_listing(const Waves& waves, std::size_t step) {
  CompileCommand command = with_probe_source(waves, step, "\n", "listing");
  Strings words = {command.compiler};
  append(words, command.flags);
  if (calls_nvcc(words)) {
    // It preprocesses for one architecture only.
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
  ScannedFiles files;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (!listings[i].ok()) continue;
    SetWalk walk(graph, *graph[asked[i]->front()].compile, listings[i], files, scan);
    for (const auto step : *asked[i]) walk.read_source(step);
  }
  return scan;
}

}  // namespace torchmake
