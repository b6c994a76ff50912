#include "workflow/attempts.hpp"

#include "core/model/error.hpp"
#include "engine/accelerate/linker.hpp"

namespace torchmake {

Attempts::Attempts(const Speedups& speedups)
    : m_speedups(speedups),
      m_precompiler(speedups.place.state / "precompiled", speedups.precompiler, speedups.cores),
      m_linkers(speedups.linkers) {}

LaunchedStep Attempts::describe(const ShimRequest& request, bool is_awaited) {
  LaunchedStep step{.stock = request.command, .compiles = contains(request.command, "-c"), .is_miss = is_awaited};
  // A project may put ccache in front by itself.
  if (step.stock.size() > 1 && fs::path(step.stock.front()).filename() == "ccache")
    step.stock.erase(step.stock.begin());
  const auto expanded = without_cmake_pch(step.stock);
  step.compile = parse_compile(expanded.value_or(step.stock), request.folder);
  const bool is_bulk = step.compile && m_precompiler.expect(*step.compile);
  // For a few files, CMake's header is ready and so is the quickest way; but ccache cannot see through it.
  const bool keeps_cmake_pch = expanded && !is_bulk;
  if (keeps_cmake_pch) step.failed = {Way::remote, Way::precompiled};
  const CompilerCache& cache = m_speedups.cache;
  step.may_use_cache =
      request.shim == Shim::launcher && !(keeps_cmake_pch && cache.calls_back) && cache.takes(step.stock, step.compile);
  if (step.compile && !step.may_use_cache && !step.failed.contains(Way::precompiled))
    step.offer = m_precompiler.offer(*step.compile);
  return step;
}

bool Attempts::starts_with_lookup(const LaunchedStep& step) const {
  return step.may_use_cache && m_speedups.cache.calls_back && !step.failed.contains(Way::cached);
}

bool Attempts::may_go_remote(const LaunchedStep& step) const {
  return m_speedups.hosts.slots > 0 && step.compile && step.compile->language == Language::cxx && !step.may_use_cache &&
         !step.failed.contains(Way::remote);
}

ShimReply Attempts::command_for(LaunchedStep& step, Way way) {
  ShimReply reply{ShimReply::Verb::attempt, step.stock};
  switch (way) {
    case Way::cached: {
      auto [command, variables] = m_speedups.cache.call_for(step.stock, step.compile);
      return {reply.verb, std::move(command), std::move(variables)};
    }
    case Way::remote:
      reply.command = concatenated({m_speedups.hosts.distcc}, step.compile->words());
      reply.variables.insert(m_speedups.hosts.environment.begin(), m_speedups.hosts.environment.end());
      break;
    case Way::make_header:
      reply.command = concatenated(step.offer.header->start_making(*step.compile), m_speedups.precompiler_flags);
      break;
    case Way::precompiled:
      reply.command = concatenated(step.offer.header->applied_to(*step.compile).words(), m_speedups.precompiler_flags);
      break;
    case Way::quick_link:
      step.linker = m_linkers.front();
      reply.command.push_back("-fuse-ld=" + step.linker);
      break;
    case Way::stock:
      break;
  }
  return reply;
}

std::pair<Way, ShimReply> Attempts::next(LaunchedStep& step, bool remote) try {
  const auto is_open = [&](Way way) { return !step.failed.contains(way); };
  PrecompiledHeader* header = is_open(Way::precompiled) ? step.offer.header : nullptr;
  Way way = Way::stock;
  if (step.may_use_cache && is_open(Way::cached)) {
    way = Way::cached;
  } else if (remote) {
    way = Way::remote;
  } else if (header != nullptr && header->is_current()) {
    way = Way::precompiled;
  } else if (header != nullptr && step.offer.repays && header->can_be_made()) {
    way = Way::make_header;
  } else if (!m_linkers.empty() && is_open(Way::quick_link) && suits_quick_linker(step.stock)) {
    way = Way::quick_link;
  }
  return {way, command_for(step, way)};
} catch (const std::runtime_error&) {
  // The state folder cannot be written.
  step.failed.insert({Way::cached, Way::precompiled});
  return {Way::stock, command_for(step, Way::stock)};
}

bool Attempts::conclude(LaunchedStep& step, Way way, Outcome outcome) {
  bool succeeded = outcome == Outcome::succeeded;
  try {
    if (way == Way::make_header) step.offer.header->finish_making(succeeded, step.compile->folder);
    if (way == Way::precompiled && succeeded) step.offer.header->complete_dependencies(*step.compile);
    if (step.is_miss && step.compile && succeeded && way != Way::make_header)
      make_dependencies_relative(*step.compile, m_speedups.place.root);
  } catch (const SystemError&) {
    succeeded = false;
  }
  if (outcome == Outcome::stopped) return false;
  if (way == Way::make_header) {
    if (!succeeded) step.offer.header->give_up();
    step.offer.repays = false;
    return false;
  }
  // A linker is given up only once the stock one has done what it could not.
  if (way == Way::stock && succeeded) std::erase(m_linkers, step.linker);
  if (succeeded) return true;
  step.failed.insert(way);
  const bool is_users_launcher = way == Way::cached && m_speedups.cache.kind == CompilerCache::Kind::users;
  return way == Way::stock || is_users_launcher || (step.is_miss && way == Way::precompiled);
}

}  // namespace torchmake
