#include "engine/compile_server.hpp"

#include <re2/re2.h>

#include "core/model/error.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

fs::path costs_file(const std::string& project) try {
  return project.empty() ? fs::path() : cache_folder() / "costs" / (text_hash(project) + ".tsv");
} catch (const SystemError&) {
  return {};
}

}  // namespace

CompileServer::CompileServer(const Speedups& speedups, const std::string& project, const fs::path& records, Hooks hooks)
    : m_hooks(std::move(hooks)),
      m_accelerator(speedups, records),
      m_costs(costs_file(project)),
      m_scheduler({speedups.cores, speedups.hosts.slots, speedups.memory_mib}, m_costs, system_processes()),
      m_cleanups_before(cache_cleanups(speedups.cache)) {}

CompileServer::~CompileServer() {
  m_costs.save();
  const BuildPlace& place = m_accelerator.speedups.place;
  // Precompiled headers take gigabytes, and only a rebuild after an edit would use them again.
  std::error_code ignored;
  if (!place.develop) fs::remove_all(place.state / "precompiled", ignored);
  if (!m_scheduler.timeline().steps.empty())
    std::ofstream(place.state / "trace.json") << m_scheduler.timeline().trace();
}

void CompileServer::note_finished() {
  m_costs.note_finished();
  m_costs.save();
}

Timeline CompileServer::timeline() const {
  Timeline timeline = m_scheduler.timeline();
  // The flag may be set already, by an earlier pass.
  if (timeline.counts_hits && cache_cleanups(m_accelerator.speedups.cache) > m_cleanups_before)
    timeline.cache_overflowed = true;
  return timeline;
}

std::size_t CompileServer::remove_outdated(const BuildToolCall& call) {
  // Make calls itself many times, while other steps are using the objects.
  for (const auto& [process, folder] : m_build_tools) {
    if (folder == call.folder) return 0;
  }
  return m_accelerator.tracker.remove_outdated(call, static_cast<std::size_t>(m_accelerator.speedups.cores));
}

Strings CompileServer::with_job_count(const BuildToolCall& call, bool launches_every_compile,
                                      const std::vector<fs::path>& later_sources) {
  if (!launches_every_compile) return call.with_at_most_jobs(m_accelerator.speedups.cores);
  if (!m_accelerator.speedups.precompiler.empty())
    m_unread_graphs.push_back({call.query({"-t", "compdb"}), later_sources});
  // Each waiting job holds a descriptor here and one in Ninja, and the usual limit is 1024.
  const int running = m_accelerator.speedups.cores + m_accelerator.speedups.hosts.slots;
  Strings command = call.with_jobs(std::max(running, std::min(2 * running + 12, 400)));
  m_scheduler.stop_at_first_failure(
      std::ranges::none_of(command, [](const std::string& word) { return word.starts_with("-k"); }));
  return command;
}

void CompileServer::start(EventLoop& loop, const fs::path& scratch, Variables& environment) {
  m_accelerator.scratch = scratch;
  environment[k_socket_variable] = scratch / "socket";
  environment[k_program_variable] = own_executable();
  loop.serve(scratch / "socket", [this](std::string_view line, const EventLoop::Respond& respond) {
    const Scheduler::Reply reply = [respond](const ShimReply& value) { respond(encode_reply(value)); };
    try {
      answer(decode_request(line), reply);
    } catch (...) {
      reply({ShimReply::Verb::refuse});  // A shim that gets no answer would run the stock command.
      throw;
    }
  });
  loop.every(std::chrono::milliseconds(50), [this] { m_scheduler.poll(); });
}

void CompileServer::on_output(std::string_view text) {
  // Ninja ends its FAILED line with a space, which distinguishes it from similar output of a successful step.
  static const LazyRE2 k_failed = {R"((?m)^(?:\x1b\[31m)?FAILED: .*\S $)", RE2::Latin1};
  if (RE2::PartialMatch({text.data(), text.size()}, *k_failed)) m_scheduler.wind_down();
}

Strings CompileServer::answer_build_tool(const ShimRequest& request) {
  const BuildToolCall call(request.call());
  if (!call.builds || contains(call.folder.string(), "/CMakeFiles/")) return request.command;
  // A shim becomes the build tool, so its process lives as long as the call.
  std::erase_if(m_build_tools, [](const auto& entry) { return !system_processes().is_alive(entry.first); });
  Strings command = m_hooks.on_build_tool(call, !m_build_tools.empty());
  m_build_tools[request.process] = call.folder;
  return command;
}

void CompileServer::answer(ShimRequest request, const Scheduler::Reply& reply) {
  using enum ShimReply::Verb;
  if (request.shim == Shim::build_tool) return reply({become, answer_build_tool(request)});
  if (request.shim == Shim::report) return m_scheduler.report(request.process, request.result, reply);
  if (request.shim == Shim::task) {
    const auto number = static_cast<std::size_t>(parse_integer(request.command.front()).value_or(-1));
    return m_scheduler.add_task(request.process, request.outer, number, reply);
  }
  // CMake's test compiles have to show what the stock command does.
  if (contains(request.folder.string(), "/CMakeFiles/")) return reply({become, request.command});
  for (const auto& [query, later_sources] : std::exchange(m_unread_graphs, {}))
    m_accelerator.precompiler.learn(capture(query, std::chrono::minutes(1)).out, later_sources);
  const bool is_cache_miss = m_scheduler.has_job(request.outer);
  if (m_hooks.amend && !is_cache_miss) request.command = m_hooks.amend(request.call());
  m_scheduler.add_step(request.process, accelerated_step(m_accelerator, request, is_cache_miss),
                       is_cache_miss ? request.outer : 0, reply);
}

}  // namespace torchmake
