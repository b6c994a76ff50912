#include "engine/rehearse/graph.hpp"

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <unordered_map>
#include <utility>

#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "engine/command/ninja_file.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

std::string ask_ninja(const NinjaCall& call, const Strings& tool) {
  const Strings words = concatenated({call.command.front(), "-f", call.manifest, "-t"}, tool);
  Output output = std::move(run_together({{words}}, 1).front());
  if (!output.ok()) throw SystemError("ninja -t " + tool.front() + " failed");
  return std::move(output.out);
}

GraphStep::Kind kind_of_step(const std::string& rule, const fs::path& output) {
  using enum GraphStep::Kind;
  if (contains(rule, "_LINKER")) return link;
  if (contains(rule, "SYMLINK")) return other;
  const auto extension = output.extension();
  return extension == ".o" || extension == ".pch" || extension == ".gch" ? compile : generator;
}

/// Finds the command with the -o option in a step's shell line, and removes its launchers.
Strings compiler_call(const std::string& line) {
  for (const auto& words : simple_commands(line).value_or(std::vector<Strings>{})) {
    if (!words.empty() && words.front() == "cd" && words.back() != ".") break;
    if (std::ranges::count(words, "-o") == 1) return without_launchers(words);
  }
  return {};
}

}  // namespace

std::optional<NinjaCall> parse_ninja_call(const Strings& words) {
  NinjaCall call{.command = {words.front()}};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) {
      call.targets.push_back(word);
    } else if (word == "-v" || word == "--verbose") {
      call.command.push_back(word);
    } else if (word.size() < 2 || !contains("fjkldw", word.substr(1, 1)) || (word.size() == 2 && ++i == words.size())) {
      return std::nullopt;
    } else if (const std::string value = word.size() == 2 ? words[i] : word.substr(2); word[1] == 'f') {
      call.manifest = value;
    } else if (word[1] != 'k') {
      append(call.command, {word.substr(0, 2), value});
    }
  }
  return call;
}

Strings due_commands(const NinjaCall& call, const fs::path& scratch) {
  // On the manifest itself, a dry run ends at "Re-running CMake".
  const fs::path wrapper = scratch / "dry-run.ninja";
  write_file(wrapper, "include " + ninja_escaped(call.manifest) + "\n");
  const Strings words = concatenated({call.command.front(), "-f", wrapper, "-n", "-v", "-j1"}, call.targets);
  Variables environment = current_environment();
  environment["NINJA_STATUS"] = "";
  const Output output = std::move(run_together({{words, environment}}, 1).front());
  return output.ok() ? split(output.out, "\n") : Strings{};
}

BuildGraph::BuildGraph(const NinjaCall& call, const Strings& due) {
  read_vertices(ask_ninja(call, concatenated({"graph"}, call.targets)));
  add_steps();
  read_commands(call, due);
}

/// `ninja -t graph` draws a build edge with one input and one output as an arrow labelled with its rule. It draws any
/// other build edge as a vertex in the shape of an ellipse.
void BuildGraph::read_vertices(std::string_view dot) {
  static const LazyRE2 k_vertex = {R"re("(\w+)" \[label="(.*)"(, shape=ellipse)?\])re", RE2::Latin1};
  static const LazyRE2 k_arrow = {R"re("(\w+)" -> "(\w+)"(?: \[label=" (.*)"\]| .*)?)re", RE2::Latin1};
  std::unordered_map<std::string, std::size_t> numbers;
  const auto number = [&](const std::string& id) {
    const auto [known, is_new] = numbers.try_emplace(id, m_vertices.size());
    if (is_new) m_vertices.emplace_back();
    return known->second;
  };
  std::string first;
  std::string second;
  std::string third;
  for (const auto& line : split(dot, "\n")) {
    if (RE2::FullMatch(line, *k_arrow, &first, &second, &third)) {
      const std::size_t input = number(first);
      Vertex& vertex = m_vertices[number(second)];
      vertex.inputs.push_back(input);
      if (!third.empty()) vertex.rule = third;
    } else if (RE2::FullMatch(line, *k_vertex, &first, &second, &third)) {
      Vertex& vertex = m_vertices[number(first)];
      (third.empty() ? vertex.file : vertex.rule) = second;
    }
  }
}

void BuildGraph::add_steps() {
  for (std::size_t i = 0; i < m_vertices.size(); ++i) {
    const Vertex& made = m_vertices[i];
    if (made.file.empty() || made.inputs.empty()) continue;
    const std::size_t at = made.rule.empty() ? made.inputs.front() : i;
    Vertex& edge = m_vertices[at];
    if (edge.rule == "phony") continue;
    if (!edge.step) {
      edge.step = m_steps.size();
      const auto kind = kind_of_step(edge.rule, made.file);
      // compdb omits a step that has no inputs, so a generator counts as due unless read_commands finds otherwise.
      m_steps.push_back({.kind = kind, .output = made.file, .due = kind == GraphStep::Kind::generator});
      m_vertex_of.push_back(at);
    }
    m_producers[(m_folder / made.file).lexically_normal()] = *edge.step;
    m_names.insert(fs::path(made.file).filename());
  }
}

void BuildGraph::read_commands(const NinjaCall& call, const Strings& due) {
  const std::string listing = ask_ninja(call, {"compdb"});
  const auto entries = nlohmann::json::parse(listing);
  const auto expanded = contains(listing, ".rsp") ? nlohmann::json::parse(ask_ninja(call, {"compdb", "-x"})) : entries;
  std::unordered_map<std::string_view, std::size_t> step_of_command;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto id = producer_of(entries[i].at("output").get<std::string>());
    if (!id) continue;
    GraphStep& step = m_steps[*id];
    step_of_command[entries[i].at("command").get_ref<const std::string&>()] = *id;
    step.output = entries[i].at("output");
    step.command = expanded.at(i).at("command");
    step.source = (m_folder / entries[i].at("file").get<std::string>()).lexically_normal();
    step.due = false;
    if (step.kind == GraphStep::Kind::link) step.words = compiler_call(step.command);
    if (step.kind != GraphStep::Kind::compile) continue;
    const Strings words = compiler_call(step.command);
    step.compile = parse_compile(without_cmake_pch(words).value_or(words), m_folder);
  }
  std::size_t compiles = 0;
  for (const auto& command : due) {
    const auto found = step_of_command.find(command);
    if (found == step_of_command.end()) continue;
    GraphStep& step = m_steps[found->second];
    step.due = true;
    step.compiles_ahead = step.kind == GraphStep::Kind::compile ? compiles++ : compiles;
  }
}

StepIds BuildGraph::due(GraphStep::Kind kind) const {
  StepIds found;
  for (std::size_t step = 0; step < m_steps.size(); ++step) {
    if (m_steps[step].due && m_steps[step].kind == kind) found.push_back(step);
  }
  return found;
}

std::optional<std::size_t> BuildGraph::producer_of(const fs::path& file) const {
  const auto found = m_producers.find((m_folder / file).lexically_normal());
  return found == m_producers.end() ? std::nullopt : std::optional(found->second);
}

StepIds BuildGraph::before(const StepIds& steps) const {
  std::vector<char> seen(m_vertices.size());
  std::vector<std::size_t> open;
  open.reserve(steps.size());
  for (const auto step : steps) open.push_back(m_vertex_of[step]);
  StepIds found;
  while (!open.empty()) {
    const Vertex& vertex = m_vertices[open.back()];
    open.pop_back();
    for (const auto input : vertex.inputs) {
      if (std::exchange(seen[input], 1) != 0) continue;
      open.push_back(input);
      if (const auto step = m_vertices[input].step; step && m_steps[*step].due) found.push_back(*step);
    }
  }
  return found;
}

std::size_t BuildGraph::compiles_before(std::size_t step) const {
  return static_cast<std::size_t>(
      std::ranges::count(before({step}), GraphStep::Kind::compile, [&](std::size_t id) { return m_steps[id].kind; }));
}

void BuildGraph::finish(const StepIds& steps) {
  for (const auto step : before(steps)) m_steps[step].due = false;
  for (const auto step : steps) m_steps[step].due = false;
}

StepIds BuildGraph::objects_of(std::size_t link) const {
  StepIds found;
  for (const auto& word : m_steps[link].words) {
    if (const auto step = word.ends_with(".o") ? producer_of(word) : std::nullopt) found.push_back(*step);
  }
  return found;
}

std::vector<StepIds> BuildGraph::flag_sets() const {
  std::map<std::string, StepIds> by_flags;
  for (const auto id : due(GraphStep::Kind::compile)) {
    const GraphStep& step = m_steps[id];
    if (!step.output.ends_with(".o")) continue;
    // A script hides its compiler flags, so group such compiles by their CMake target, which usually sets the flags.
    const std::string flags = step.compile ? step.compile->compiler + shell_join(step.compile->flags)
                                           : step.output.substr(0, step.output.find(".dir/"));
    by_flags[flags + step.source.extension().string()].push_back(id);
  }
  std::vector<StepIds> sets;
  sets.reserve(by_flags.size());
  for (const auto& [flags, steps] : by_flags) sets.push_back(smallest_first(steps));
  return sets;
}

StepIds BuildGraph::smallest_first(StepIds compiles) const {
  std::map<std::size_t, std::uintmax_t> sizes;
  std::error_code absent;  // A missing file gets the largest possible size.
  for (const auto step : compiles) sizes[step] = fs::file_size(m_steps[step].source, absent);
  std::ranges::sort(compiles, {}, [&](std::size_t step) { return std::pair(sizes[step], step); });
  return compiles;
}

}  // namespace torchmake
