#include "engine/rehearse/rehearse.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <fstream>
#include <iostream>
#include <thread>

#include "core/model/error.hpp"
#include "core/report/progress.hpp"
#include "engine/rehearse/graph.hpp"
#include "engine/rehearse/probes.hpp"
#include "sys/environment.hpp"
#include "sys/git.hpp"

namespace torchmake {
namespace {

constexpr const char* k_off_variable = "TORCHMAKE_NO_REHEARSAL";
/// With fewer compiles than this, the real build finds a fault as quickly as a rehearsal would.
constexpr std::ptrdiff_t k_fewest_compiles = 8;
/// The most steps in a wave that is only suspected to fail.
constexpr std::size_t k_most_suspects = 8;

class Rehearsal {
 public:
  Rehearsal(Waves& waves, fs::path root, fs::path state)
      : m_waves(waves), m_graph(waves.graph()), m_root(std::move(root)), m_state(std::move(state)) {}

  /// Runs the cheapest checks first, because any of them may stop the build.
  void run() {
    const auto sets = m_graph.flag_sets();
    m_waves.build("the steps that failed last time", runnable_early(failed_last_time()));
    std::cout << "torchmake: rehearsing each set of flags, the links and the includes\n" << std::flush;
    StepIds suspects = try_flag_sets(m_waves, sets);
    m_waves.build("a file whose flags the compiler seems to reject", runnable_early(suspects));
    const auto links = link_probes(m_graph);
    try_links(m_waves, links);
    try_openmp(m_waves, links);
    IncludeScan scan = scan_includes(m_waves, sets);
    m_waves.build("the files whose headers seem to be missing", runnable_early(needing_headers(scan)));
    m_waves.build("the files that were changed here", runnable_early(changed_here(scan)));

    const std::size_t generators = m_graph.due(GraphStep::Kind::generator).size();
    m_waves.build("external projects, generators and a file for each set of flags", first_of_each_kind(sets));
    if (m_graph.due(GraphStep::Kind::generator).size() < generators) scan = scan_includes(m_waves, m_graph.flag_sets());
    // These steps may depend on much of the build, but no quicker check is left.
    append(suspects, needing_headers(scan));
    suspects.resize(std::min(suspects.size(), k_most_suspects));
    m_waves.build("the remaining files that seem to lack a header or to have a rejected flag", suspects);
  }

 private:
  StepIds runnable_early(const StepIds& steps) const {
    StepIds chosen;
    for (const auto step : steps) {
      if (chosen.size() < k_most_suspects && m_graph[step].due && m_waves.can_run_early(step)) chosen.push_back(step);
    }
    return chosen;
  }

  StepIds needing_headers(const IncludeScan& scan) const {
    std::set<std::size_t> steps;
    for (const auto& [header, step] : scan.missing) {
      if (m_graph[step].due) steps.insert(step);
    }
    return m_graph.smallest_first({steps.begin(), steps.end()});
  }

  /// The current build.log is read too, because it has the failures from before a repair.
  StepIds failed_last_time() const {
    static const LazyRE2 k_failed = {R"(FAILED: (?:\[code=-?\d+\] )?(.*?) ?)", RE2::Latin1};
    StepIds steps;
    for (const char* name : {"build.log", "build.previous.log"}) {
      std::ifstream log(m_state / name);
      for (std::string line, outputs; std::getline(log, line);) {
        if (!line.starts_with("FAILED: ") || !RE2::FullMatch(line, *k_failed, &outputs)) continue;
        auto step = m_graph.producer_of(outputs);
        if (!step) step = m_graph.producer_of(outputs.substr(0, outputs.find(' ')));
        if (step) steps.push_back(*step);
      }
    }
    return steps;
  }

  /// A step for each file that differs from the last commit, the latest edit first.
  StepIds changed_here(const IncludeScan& scan) const {
    const Git git(m_root);
    std::multimap<std::int64_t, std::size_t, std::greater<>> by_age;
    for (const auto& listing : {git.list({"diff", "-z", "--name-only", "--relative", "--ignore-submodules", "HEAD"}),
                                git.list({"ls-files", "-z", "--others", "--exclude-standard", "--directory"})}) {
      for (const auto& name : listing.value_or(Strings{})) {
        const auto reader = scan.readers.find(m_root / name);
        if (reader != scan.readers.end() && !m_graph.producer_of(reader->first))
          by_age.emplace(changed_at(reader->first).value_or(0), reader->second);
      }
    }
    StepIds steps;
    steps.reserve(by_age.size());
    for (const auto& [time, step] : by_age) steps.push_back(step);
    return steps;
  }

  StepIds first_of_each_kind(const std::vector<StepIds>& sets) const {
    StepIds users = m_graph.due(GraphStep::Kind::compile);
    append(users, m_graph.due(GraphStep::Kind::link));
    StepIds steps = m_graph.before(users);
    std::erase_if(steps, [&](std::size_t step) { return m_graph[step].kind != GraphStep::Kind::generator; });
    for (const auto& set : sets) {
      // Skip a set that the real build starts with: other cores would be idle while its sample compiles.
      const auto is_tried = [&](std::size_t step) {
        return !m_graph[step].due || m_graph[step].compiles_ahead <= m_waves.jobs();
      };
      if (std::ranges::none_of(set, is_tried)) steps.push_back(set.front());
    }
    std::erase_if(steps, [&](std::size_t step) { return !m_waves.can_run_early(step); });
    return steps;
  }

  Waves& m_waves;
  const BuildGraph& m_graph;
  fs::path m_root;
  fs::path m_state;
};

std::size_t rehearsal_jobs() {
  const long long asked = parse_integer(variable(current_environment(), "MAX_JOBS").value_or("")).value_or(0);
  return asked > 0 ? static_cast<std::size_t>(asked) : std::max(1U, std::thread::hardware_concurrency());
}

void rehearse(const NinjaCall& call, const fs::path& root, const fs::path& state) {
  Strings due = due_commands(call, state);
  const auto is_compile = [](const std::string& command) {
    return contains(command, " -c ") || contains(command, ".o.Release.cmake");
  };
  if (std::ranges::count_if(due, is_compile) < k_fewest_compiles) return;
  if (is_file("CMakeCache.txt")) {
    const auto written = changed_at(call.manifest);
    if (run_attached({concatenated(call.command, {"-f", call.manifest, call.manifest})}) != 0) throw RehearsedFault{};
    if (changed_at(call.manifest) != written) due = due_commands(call, state);
  }
  BuildGraph graph(call, due);
  Waves waves(call, graph, rehearsal_jobs());
  Rehearsal(waves, root, state).run();
  std::cout << "torchmake: rehearsal found nothing\n";
  const auto is_cuda = [&](std::size_t step) { return language_of_file(graph[step].source) == Language::cuda; };
  if (const auto count = std::ranges::count_if(graph.due(GraphStep::Kind::compile), is_cuda))
    std::cout << cuda_files_line(static_cast<std::size_t>(count));
}

}  // namespace

Strings with_rehearsal(const Strings& ninja_command, const fs::path& root, const fs::path& state) {
  return concatenated({own_executable(), std::string(k_rehearse_argument), root, state}, ninja_command);
}

int run_rehearsal(const Strings& arguments) {
  if (arguments.size() < 3) throw InputError("--rehearse is for torchmake's own use");
  const Strings ninja(arguments.begin() + 2, arguments.end());
  try {
    const auto call = variable(current_environment(), k_off_variable) ? std::nullopt : parse_ninja_call(ninja);
    if (call) rehearse(*call, arguments[0], arguments[1]);
  } catch (const RehearsedFault& fault) {
    std::cout << fault.report
              << fmt::format("torchmake: rehearsal stopped the build ({}=1 skips it)\n", k_off_variable);
    return 1;
  } catch (const RehearsalAbandoned& abandoned) {
    std::cout << "torchmake: rehearsal ends early: " << abandoned.reason << '\n';
  } catch (const std::exception& error) {
    std::cout << "torchmake: rehearsal ends early: " << error.what() << '\n';
  }
  std::cout.flush();
  replace_process(ninja);
}

}  // namespace torchmake
