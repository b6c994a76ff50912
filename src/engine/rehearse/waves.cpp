#include "engine/rehearse/waves.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <iostream>

#include "engine/shim/shim.hpp"
#include "sys/environment.hpp"

namespace torchmake {

/// A step can run early if it depends on at most this share of the compiles. In PyTorch, most files depend on the
/// bundled protobuf compiler, which is about a tenth of the build.
constexpr std::size_t k_early_percent = 15;

std::optional<std::string> missing_file_name(const std::string& messages) {
  static const LazyRE2 k_library = {R"((?:find (?:library )?-l|library not found: )([\w.+-]+))"};
  static const LazyRE2 k_file = {R"(([\w+-]+\.[\w.+-]+)\W{0,3}(?:: No such file| file not found|: not found))"};
  static const LazyRE2 k_any = {
      "(?i)no such file|not found|(?:cannot|could not|can't|unable to) (?:find|open)|not exist"};
  std::string name;
  if (RE2::PartialMatch(messages, *k_library, &name)) return "lib" + name + ".";
  if (RE2::PartialMatch(messages, *k_file, &name) || RE2::PartialMatch(messages, *k_any)) return name;
  return std::nullopt;
}

RehearsedFault fault_of(const GraphStep& step, const std::string& command, const std::string& messages) {
  return {fmt::format("FAILED: {}\n{}\n{}\n", step.output, command, trim(messages))};
}

Waves::Waves(NinjaCall call, BuildGraph& graph, std::size_t jobs)
    : m_call(std::move(call)),
      m_graph(graph),
      m_jobs(jobs),
      m_early_limit(std::max<std::size_t>(1, graph.due(GraphStep::Kind::compile).size() * k_early_percent / 100)),
      m_environment(current_environment()) {
  m_environment["NINJA_STATUS"] = "[%f/%t] rehearsal: ";
  // With these, Ninja colours the word FAILED even in a pipe.
  for (const char* name : {"CLICOLOR_FORCE", "FORCE_COLOR"}) m_environment.erase(name);
  // Unlike LC_ALL, this changes neither a generator's encoding nor a compiler cache's keys.
  m_environment["LANGUAGE"] = "C";
  m_probe_environment = m_environment;
  m_probe_environment.erase(k_socket_variable);
}

std::optional<Waves::Failure> Waves::run_ninja(std::string_view what, StepIds steps) {
  std::erase_if(steps, [&](std::size_t step) { return !m_graph[step].due; });
  if (steps.empty()) return std::nullopt;
  std::cout << "torchmake: rehearsing " << what << '\n' << std::flush;
  Strings arguments = {"-f", m_call.manifest, "--"};
  for (const auto step : steps) arguments.push_back(m_graph[step].output);

  // Output from "FAILED: " on is held back, because the failure may come only from running the step too early.
  std::string held;
  const auto on_out = [&](std::string_view text) {
    held += text;
    for (auto end = held.find('\n'); end != std::string::npos && !held.starts_with("FAILED: "); end = held.find('\n')) {
      std::cout << std::string_view(held).substr(0, end + 1) << std::flush;
      held.erase(0, end + 1);
    }
  };
  const int status = run_streamed({concatenated(m_call.command, arguments), m_environment}, on_out);
  if (status == 0) {
    std::cout << held << std::flush;
    m_graph.finish(steps);
    return std::nullopt;
  }
  static const LazyRE2 k_failed = {R"(\AFAILED: (?:\[code=-?\d+\] )?(.*)\n.*\n((?s).*?)(?:\n\[\d+/\d+\] |\z))",
                                   RE2::Latin1};
  std::string outputs;
  std::string messages;
  RE2::PartialMatch(held, *k_failed, &outputs, &messages);
  // Spaces separate a step's outputs, but a path may contain spaces too.
  for (auto end = outputs.find(' '); end != std::string::npos; end = outputs.find(' ', end + 1)) {
    if (const auto step = m_graph.producer_of(outputs.substr(0, end))) return Failure{*step, held, messages};
  }
  throw RehearsalAbandoned{fmt::format("Ninja ended with status {}", status)};
}

void Waves::build(std::string_view what, const StepIds& steps) {
  while (const auto failure = run_ninja(what, steps)) {
    if (!run_possible_producers(failure->step, failure->messages)) throw RehearsedFault{failure->report};
  }
}

bool Waves::run_possible_producers(std::size_t step, const std::string& messages) {
  const auto name = missing_file_name(messages);
  if (!name) return false;
  StepIds producers = m_graph.due(GraphStep::Kind::generator);
  for (const auto link : m_graph.due(GraphStep::Kind::link)) {
    if (!name->empty() && contains(m_graph[link].command, *name)) producers.push_back(link);
  }
  std::erase_if(producers, [&](std::size_t other) { return other == step || contains(m_graph.before({other}), step); });
  if (const auto failure = run_ninja("the steps that might make a file for " + m_graph[step].output, producers)) {
    if (!missing_file_name(failure->messages)) throw RehearsedFault{failure->report};
    throw RehearsalAbandoned{"the steps rely on an order that the project does not declare"};
  }
  return !producers.empty();
}

}  // namespace torchmake
