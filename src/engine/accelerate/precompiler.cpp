#include "engine/accelerate/precompiler.hpp"

#include <fmt/core.h>

#include "core/report/json.hpp"

namespace torchmake {
namespace {

bool is_cxx_source(const fs::path& file) { return language_of_file(file) == Language::cxx; }

/// A key that is equal for commands that differ only in their source, their output and macros that no header reads.
std::string flag_set_key(const std::string& command, const std::string& source, const std::string& output) {
  Strings words = split(replace_all(replace_all(command, output, ""), source, ""), " ");
  std::erase_if(words, defines_unread_macro);
  return text_hash(join(words, " "));
}

bool has_room(const fs::path& folder) {
  constexpr std::uintmax_t k_least_free_bytes = std::uintmax_t{8} << 30U;
  std::error_code unknown;
  return fs::space(folder, unknown).available >= k_least_free_bytes;
}

}  // namespace

Precompiler::Precompiler(fs::path folder, std::string compiler, int cores)
    : m_folder(std::move(folder)),
      m_compiler(std::move(compiler)),
      m_least_files(static_cast<std::size_t>(cores) + 2) {}

void Precompiler::learn(std::string_view database, const std::vector<fs::path>& later_sources) {
  const Json steps = Json::parse(database, nullptr, false);
  if (!steps.is_array()) return;
  // A program that compiles several times may rewrite its sources in between.
  if (m_library.is_outdated()) {
    for (auto& [key, set] : m_sets) set.graph.reset();
    m_library = SourceLibrary(is_unread_macro);
  }
  for (const auto& step : steps) {
    const std::string source = step.value("file", "");
    const std::string output = step.value("output", "");
    if (!output.ends_with(".o") || !is_cxx_source(source)) continue;
    const fs::path folder = step.value("directory", "");
    FlagSet& set = m_sets[flag_set_key(step.value("command", ""), source, output)];
    const auto add = [&](const fs::path& file, bool is_pending) {
      if (!contains(set.members, file, &Member::source)) set.members.push_back({file, is_pending});
    };
    const fs::path file = forwarded_source((folder / source).lexically_normal());
    if (set.members.empty()) {
      for (const auto& later : later_sources) {
        if (is_cxx_source(later)) add(later, true);
      }
    }
    add(file, !is_file(folder / output));
    m_set_of_output[(folder / output).lexically_normal()] = &set;
  }
}

std::pair<Precompiler::FlagSet*, Precompiler::Member*> Precompiler::find(const CompileCommand& command) {
  const auto known = m_set_of_output.find(command.path(command.output));
  if (known == m_set_of_output.end() || !suits_precompiled_header(command)) return {};
  auto& members = known->second->members;
  const auto member = std::ranges::find(members, forwarded_source(command.path(command.source)), &Member::source);
  return member == members.end() ? std::pair<FlagSet*, Member*>{} : std::pair(known->second, &*member);
}

bool Precompiler::expect(const CompileCommand& command) {
  const auto [set, member] = find(command);
  if (set == nullptr) return false;
  member->is_pending = true;
  return set->hits + set->misses + std::ranges::count(set->members, true, &Member::is_pending) >= m_least_files;
}

void Precompiler::note_hit(const CompileCommand& command) {
  if (const auto [set, member] = find(command); set != nullptr) {
    ++set->hits;
    member->is_pending = false;
  }
}

std::optional<HeaderSet> Precompiler::FlagSet::planned_for(std::optional<HeaderSet> usable) const {
  const auto first = std::ranges::find_if(plan, [&](HeaderSet each) { return usable && is_within(each, *usable); });
  return first == plan.end() ? std::nullopt : std::optional(*first);
}

void Precompiler::make_plan(FlagSet& set, const CompileCommand& command) {
  set.graph = std::make_unique<IncludeGraph>(m_library, command);
  std::vector<HeaderSet> usable;
  for (auto& member : set.members) {
    member.planned = set.graph->precompilable(member.source);
    if (member.planned) usable.push_back(*member.planned);
  }
  set.plan = choose_header_sets(usable, [&](HeaderSet headers) { return set.graph->weight(headers); });
  for (auto& member : set.members) member.planned = set.planned_for(member.planned);
}

PrecompiledHeader& Precompiler::header_for(const FlagSet& set, HeaderSet headers, const CompileCommand& command) {
  std::string text;
  for (const auto& path : set.graph->forced_paths()) text += fmt::format("#include \"{}\"\n", path.string());
  for (const auto& name : header_names(headers)) text += fmt::format("#include <{}>\n", name);
  Strings identity = {text, m_compiler, command.compiler,
                      std::to_string(content_changed_at(command.path(command.compiler)).value_or(0))};
  append(identity, header_flags(command));
  const std::string name = text_hash(join(identity, "\n"));
  return m_headers.try_emplace(name, m_folder / name, text, m_compiler.starts_with("clang")).first->second;
}

Precompiler::Offer Precompiler::offer(const CompileCommand& command) {
  const auto [set, member] = find(command);
  if (set == nullptr) return {};
  const bool is_bulk = expect(command);
  ++set->misses;
  member->is_pending = false;
  // A small rebuild is not worth a plan, unless an earlier build left precompiled headers.
  if (set->members.size() < m_least_files || (!is_bulk && !is_folder(m_folder))) return {};
  if (!set->graph) make_plan(*set, command);
  const auto headers = member->planned = set->planned_for(set->graph->precompilable(member->source));
  if (!headers) return {};
  Offer offer{.header = &header_for(*set, *headers, command)};
  std::size_t pending = 0;
  for (const auto& other : set->members) {
    offer.planned_files += static_cast<std::size_t>(other.planned == headers);
    pending += static_cast<std::size_t>(other.planned == headers && other.is_pending);
  }
  // Assume that the remaining files miss the cache at the same rate as the files so far.
  const std::size_t expected = ++set->requests[*headers] + pending * set->misses / (set->misses + set->hits);
  offer.is_worth_building = expected >= m_least_files && has_room(m_folder.parent_path());
  return offer;
}

}  // namespace torchmake
