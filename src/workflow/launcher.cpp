#include "workflow/launcher.hpp"

#include <fmt/core.h>

#include <csignal>
#include <fstream>
#include <limits>
#include <utility>

#include "core/model/error.hpp"
#include "sys/environment.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"
#include "sys/process_table.hpp"
#include "workflow/console.hpp"

namespace torchmake {
namespace {

using enum ShimReply::Verb;

fs::path costs_file(const std::string& project) try {
  return project.empty() ? fs::path() : cache_folder() / "costs" / (text_hash(project) + ".tsv");
} catch (const SystemError&) {
  return {};
}

/// With nothing known: near the peak of a file that includes torch's headers, and a time by its length.
StepCost guessed_cost(const LaunchedStep& step, int threads) {
  if (!step.compile) return {.mib = 1000};
  std::error_code unknown;
  const auto bytes = fs::file_size(step.compile->path(step.compile->source), unknown);
  const double seconds = unknown ? 0 : static_cast<double>(bytes) / 5000;
  if (step.compile->language == Language::cuda) return {4 * seconds + 30, 2500LL * threads};
  return step.compile->language == Language::cxx ? StepCost{seconds + 5, 1200} : StepCost{seconds / 10, 200};
}

std::string output_of(const Strings& command) {
  const auto flag = std::ranges::find(command, "-o");
  return std::distance(flag, command.end()) > 1 ? flag[1] : command.back();
}

/// The kernel kills a compiler's own process, and its driver only tells of it.
bool was_killed(const Output& result) {
  return result.status == 128 + SIGKILL || contains(result.err, "Killed") ||
         contains(result.err, "died due to signal 9");
}

}  // namespace

Launcher::Launcher(Speedups speedups, const std::string& project)
    : m_speedups(std::move(speedups)),
      m_attempts(m_speedups),
      m_costs(costs_file(project)),
      m_gate(m_speedups.cores, m_speedups.hosts.slots, std::clamp(m_speedups.memory_mib / 20, 64LL, 1024LL)),
      m_memory(m_speedups.memory_mib),
      m_cleanups_before(cache_cleanups(m_speedups.cache)) {}

Launcher::~Launcher() {
  m_costs.save();
  const BuildPlace& place = m_speedups.place;
  // They take gigabytes, and only an edit would use them again.
  std::error_code ignored;
  if (!place.develop) fs::remove_all(place.state / "precompiled", ignored);
  if (!m_timeline.steps.empty()) std::ofstream(place.state / "trace.json") << m_timeline.trace();
}

Timeline Launcher::timeline() const {
  Timeline timeline = m_timeline;
  timeline.cache_overflowed = timeline.counts_hits && cache_cleanups(m_speedups.cache) > m_cleanups_before;
  return timeline;
}

Strings Launcher::prepare_ninja(const Command& ninja, const std::vector<fs::path>& later_sources) {
  Strings command = {ninja.arguments.front()};
  Strings query = command;
  for (auto word = ninja.arguments.begin() + 1; word != ninja.arguments.end(); ++word) {
    const bool has_value = word + 1 != ninja.arguments.end();
    if (*word == "-f" && has_value) query.insert(query.end(), word, word + 2);
    if (!word->starts_with("-j")) command.push_back(*word);
    if (*word == "-j" && has_value) ++word;
  }
  if (!m_speedups.precompiler.empty()) {
    append(query, {"-t", "compdb"});
    m_unread_graphs.push_back({{query, ninja.environment, ninja.folder}, later_sources});
  }
  // Each waiting job holds a descriptor here and one in Ninja, and the usual limit is 1024.
  const int running = m_speedups.cores + m_speedups.hosts.slots;
  command.insert(command.begin() + 1, {"-j", std::to_string(std::max(running, std::min(2 * running + 12, 400)))});
  m_stops_at_failure = std::ranges::none_of(command, [](const std::string& word) { return word.starts_with("-k"); });
  return command;
}

void Launcher::serve(EventLoop& loop, const fs::path& socket,
                     std::function<Strings(const ShimRequest&)> on_build_tool) {
  m_socket = socket;
  loop.serve(socket, [this, on_build_tool = std::move(on_build_tool)](std::string_view line,
                                                                      EventLoop::Respond respond) {
    const ShimRequest request = decode_request(line);
    if (request.shim == Shim::build_tool) {
      const Strings command = on_build_tool(request);
      return respond(encode_reply({command.empty() ? refuse : become, command}));
    }
    (this->*(request.shim == Shim::report ? &Launcher::on_report : &Launcher::on_launch))(request, std::move(respond));
    admit();
  });
  loop.every(std::chrono::milliseconds(50), [this] { watch(); });
}

void Launcher::on_launch(const ShimRequest& request, EventLoop::Respond respond) {
  // CMake's trials have to show what the stock command does.
  if (contains(request.folder.string(), "/CMakeFiles/")) return respond(encode_reply({become, request.command}));
  for (const auto& [query, later_sources] : std::exchange(m_unread_graphs, {}))
    m_attempts.precompiler().learn(capture(query, std::chrono::minutes(1)).out, later_sources);
  const auto outer = m_jobs.find(request.outer);
  const bool is_awaited = outer != m_jobs.end();
  ShimRequest amended = request;
  if (amend && !is_awaited) amended.command = amend(request.command);
  if (m_jobs.empty()) m_winding_down = false;
  Job& job =
      m_jobs[request.process] = {.step = m_attempts.describe(amended, is_awaited), .respond = std::move(respond)};
  const auto& compile = job.step.compile;
  job.name =
      (request.folder / output_of(request.command)).lexically_normal().lexically_proximate(m_speedups.place.root);
  job.kind = compile ? text_hash(join(compile->flags, " ")) : "link";
  if (is_awaited) {
    job.outer = outer->first;
    outer->second.missed = true;
    outer->second.timed.seconds = now_seconds() - outer->second.timed.start;
    m_gate.release(job.outer);
  } else if (job.step.compiles) {
    ++m_timeline.compiles;
  }
  enqueue(request.process, job);
}

void Launcher::enqueue(int id, Job& job) {
  constexpr long long k_lookup_mib = 150;
  const auto& compile = job.step.compile;
  const int cores = compile && compile->language == Language::cuda ? nvcc_threads(*compile, m_speedups.cores) : 1;
  const StepCost cost = m_costs.expected(job.name, job.kind, guessed_cost(job.step, cores));
  // Other steps wait for a link, so it goes first.
  const double seconds = compile ? cost.seconds : std::numeric_limits<double>::max();
  m_gate.release(id);
  // A look-up takes its step's turn, but after a miss that is as long: that one is further on.
  m_gate.enqueue(id, m_attempts.starts_with_lookup(job.step) ? JobDemand{.mib = k_lookup_mib, .seconds = seconds * 0.99}
                                                             : JobDemand{std::max(cost.mib, job.least_mib), seconds,
                                                                         cores, m_attempts.may_go_remote(job.step)});
}

void Launcher::admit() {
  if (m_winding_down) return;
  const auto awaits_header = [&](int id) {
    const PrecompiledHeader* header = m_jobs.at(id).step.offer.header;
    return header != nullptr && header->is_being_made();
  };
  // One at a time, since a job that starts to make a header changes which should be next.
  while (const auto admission = m_gate.admit(m_memory.load(), awaits_header))
    start(m_jobs.at(admission->job), admission->remote);
}

void Launcher::start(Job& job, bool remote) {
  auto [way, reply] = m_attempts.next(job.step, remote);
  if (way == Way::cached && m_speedups.cache.calls_back) {
    reply.variables[k_socket_variable] = m_socket;
    m_timeline.counts_hits = true;
  }
  job.way = way;
  job.timed = {.name = job.name, .start = now_seconds(), .remote = remote};
  if (way == Way::make_header || way == Way::precompiled) {
    job.timed.header = job.step.offer.header->name();
    job.timed.header_files = job.step.offer.planned_files;
  }
  job.sampled_cpu_seconds = 0;
  job.missed = job.stopped = job.had_company = false;
  std::exchange(job.respond, nullptr)(encode_reply(reply));
}

void Launcher::account(Job& job, const Output& result, Attempts::Outcome outcome) {
  using Kind = TimedStep::Kind;
  TimedStep& timed = job.timed;
  if (!job.missed) timed.seconds = now_seconds() - timed.start;
  timed.cpu_seconds += result.cpu_seconds;
  // The kernel's figure counts a mapped header, and only one of nvcc's threads; samples miss a short job's peak.
  timed.mib = timed.seconds > 5 && timed.mib > 0 ? timed.mib * 11 / 10 : result.peak_mib;
  if (const auto outer = m_jobs.find(job.outer); outer != m_jobs.end())
    outer->second.timed.cpu_seconds -= result.cpu_seconds;
  if (job.missed) {
    timed.kind = Kind::lookup;
  } else if (outcome != Attempts::Outcome::succeeded) {
    timed.kind = outcome == Attempts::Outcome::stopped ? Kind::stopped : Kind::failed;
  } else if (m_attempts.starts_with_lookup(job.step)) {
    timed.kind = Kind::hit;
    m_timeline.saved_seconds += m_costs.recorded(job.name).value_or(StepCost{}).seconds;
    if (job.step.compile) m_attempts.precompiler().note_hit(*job.step.compile);
  } else if (job.way == Way::make_header) {
    timed.kind = Kind::header;
  } else {
    timed.kind = job.step.compiles ? Kind::compile : Kind::link;
    if (!timed.remote && job.way != Way::cached) m_costs.record(job.name, job.kind, {timed.cpu_seconds, timed.mib});
  }
  if (timed.kind == Kind::stopped) timed.cpu_seconds = std::max(timed.cpu_seconds, job.sampled_cpu_seconds);
  m_timeline.steps.push_back(timed);
}

void Launcher::on_report(const ShimRequest& request, EventLoop::Respond respond) {
  using enum Attempts::Outcome;
  const auto known = m_jobs.find(request.process);
  if (known == m_jobs.end() || !known->second.way) return respond(encode_reply({finish}));
  Job& job = known->second;
  const Output& result = request.result;
  const bool lacked_memory = job.stopped || (job.had_company && !job.missed && was_killed(result));
  const auto outcome = result.ok() ? succeeded : lacked_memory ? stopped : failed;
  account(job, result, outcome);
  m_memory.forget(request.process);
  m_last_report = now_seconds();
  const Way way = *std::exchange(job.way, std::nullopt);
  if (m_attempts.conclude(job.step, way, outcome)) {
    const bool ends_build = outcome == failed && job.outer == 0;
    m_gate.release(request.process);
    m_jobs.erase(known);
    if (ends_build || m_jobs.empty()) wind_down();
    return respond(encode_reply({finish}));
  }
  job.respond = std::move(respond);
  if (way == Way::make_header && outcome != stopped) return start(job, false);
  // One that the kernel killed took more than was free: it next runs alone.
  if (outcome == stopped)
    job.least_mib = job.stopped ? std::max(job.timed.mib, job.least_mib) * 3 / 2 : m_speedups.memory_mib;
  enqueue(request.process, job);
}

void Launcher::watch() {
  const double now = now_seconds();
  if (m_jobs.empty() || now < m_next_sample) return;
  std::set<int> ids;
  for (auto& [id, job] : m_jobs) {
    if (process_state(id)) {
      ids.insert(id);
      continue;
    }
    if (job.way) m_attempts.conclude(job.step, *job.way, Attempts::Outcome::stopped);
    m_gate.release(id);
  }
  std::erase_if(m_jobs, [&](const auto& entry) { return !ids.contains(entry.first); });
  const MemoryLoad& load = m_memory.sample(ids);
  m_timeline.peak_mib = std::max(m_timeline.peak_mib, m_memory.total_mib());
  const auto running =
      std::ranges::count_if(m_jobs, [](const auto& entry) { return entry.second.way && !entry.second.missed; });
  bool is_stopping = false;
  for (auto& [id, job] : m_jobs) {
    if (!job.way) continue;
    if (load.used_mib.contains(id)) job.timed.mib = std::max(job.timed.mib, load.used_mib.at(id));
    job.sampled_cpu_seconds = std::max(job.sampled_cpu_seconds, m_memory.cpu_seconds(id));
    job.had_company = job.had_company || running > 1;
    is_stopping = is_stopping || job.stopped;
  }
  if (const auto victim = m_gate.victim(load); victim && !is_stopping) {
    m_jobs.at(*victim).stopped = true;
    MemoryWatch::kill_job(*victim);
  }
  // Soon enough that compilers growing by a gigabyte a second could not use up what is free.
  m_next_sample = now + std::min(static_cast<double>(load.free_mib) / 1024 / static_cast<double>(running + 1), 1.0);
  // Ninja takes a step's death by SIGINT for an interruption, and blames no file for it.
  if (m_winding_down && m_gate.is_idle() && now - m_last_report > 0.2) {
    for (const int id : ids) interrupt_job(id);
  }
  if (m_jobs.empty()) m_winding_down = false;
  admit();
}

}  // namespace torchmake
