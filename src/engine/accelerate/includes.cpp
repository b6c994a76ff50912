#include "engine/accelerate/includes.hpp"

#include "core/knowledge/name_set.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_precompile_data = "data/build/precompile.toml";

const Strings& listed_headers() {
  static const Strings k_headers = read_row({k_precompile_data, embedded_text(k_precompile_data)}).list("headers");
  return k_headers;
}

/// Whether a pragma or a system macro changes how all that follows is compiled, the standard library included.
bool affects_later_code(const Directive& directive) {
  static const NameSet k_macros(k_precompile_data, "library_macros");
  static const NameSet k_pragmas(k_precompile_data, "lasting_pragmas");
  return (directive.kind == Directive::Kind::pragma ? k_pragmas : k_macros).contains(directive.name);
}

std::vector<IncludeWalker::Folder> named_folders(const CompileCommand& command) {
  std::vector<IncludeWalker::Folder> folders;
  for (const auto& folder : concatenated(command.values("-I"), command.values("-isystem"))) {
    if (is_folder(command.path(folder))) folders.push_back({command.path(folder)});
  }
  return folders;
}

}  // namespace

bool is_unread_macro(const std::string& name) {
  static const NameSet k_unread(k_precompile_data, "unread_macros");
  return k_unread.contains(name);
}

Strings header_names(HeaderSet headers) {
  Strings names;
  for (std::size_t bit = 0; bit < listed_headers().size(); ++bit) {
    if ((headers >> bit & 1U) != 0) names.push_back(listed_headers()[bit]);
  }
  return names;
}

bool defines_unread_macro(const std::string& flag) {
  return flag.starts_with("-D") && is_unread_macro(flag.substr(2, flag.find('=') - 2));
}

IncludeGraph::IncludeGraph(SourceLibrary& library, const CompileCommand& command)
    : m_library(library), m_walker(library, named_folders(command)) {
  library.forget_absent_files();
  for (const auto& definition : command.values("-D"))
    m_defined.push_back(library.macro(definition.substr(0, definition.find('='))));
  for (const auto& name : command.values("-U")) std::erase(m_defined, library.macro(name));
  for (const auto& name : command.forced_headers) {
    const auto file = m_walker.resolve(name, command.folder);
    m_forced_paths.push_back(file ? library.file(*file).path.lexically_normal() : fs::path(name));
    if (file) m_forced.push_back(*file);
  }
  if (!m_forced.empty()) m_forced_closure = walk(m_forced.front()).files;
  for (const auto& name : listed_headers()) {
    const auto file = m_walker.resolve(name, {});
    if (const std::string path = file ? library.file(*file).path.string() : ""; path.ends_with(name))
      add_once(m_library_folders, (path.substr(0, path.size() - name.size()) + name.substr(0, name.find('/'))));
    std::ranges::sort(m_closures.emplace_back(file ? walk(*file).files : std::vector<std::size_t>{}));
  }
}

IncludeWalk IncludeGraph::start() {
  IncludeWalk walk;
  for (const auto macro : m_defined) walk.define(macro);
  for (const auto forced : m_forced) m_walker.visit(forced, walk);
  return walk;
}

IncludeWalk IncludeGraph::walk(std::size_t file) {
  IncludeWalk walk = start();
  m_walker.visit(file, walk);
  return walk;
}

bool IncludeGraph::read_opening(std::size_t file, IncludeWalk& walk) {
  using enum Directive::Kind;
  static const NameSet k_guards(k_precompile_data, "include_guards");
  static const NameSet k_switches(k_precompile_data, "build_switches");
  static const NameSet k_standard_headers(k_precompile_data, "standard_headers");
  // A file that is included again may have no guard, so it is not known what it does the second time.
  if (!walk.enter(file)) return false;
  const SourceLibrary::File& source = m_library.file(file);
  Branches branches;
  for (std::size_t i = 0; i < source.macros.size(); ++i) {
    const Directive& directive = source.outline.directives[i];
    branches.follow(directive, [&](std::size_t term) {
      // The compiler, or a header that is not scanned, may define any macro but a switch of the build.
      const IncludeWalk::Macro& macro = grown_entry(walk.macros, source.macros[i][term]);
      return macro.is_set || k_switches.contains(directive.tested[term]) ? macro.defined : Truth::unknown;
    });
    if (directive.kind == open || directive.kind == alternative || directive.kind == close) continue;
    // A line counts even if it is skipped here, because a precompiled header's macros could make it active.
    if (directive.kind == define && directive.name == source.outline.guard && k_guards.contains(directive.name)) {
      grown_entry(walk.macros, source.macros[i].front()) = {Truth::yes, true, file};
      continue;
    }
    if (directive.kind != include && directive.kind != include_beside) return false;
    const bool is_certain = branches.active() == Truth::yes;
    const auto target = m_walker.resolve(directive.name, directive.kind == include ? "" : source.path.parent_path());
    if (!target) {
      if (!k_standard_headers.contains(directive.name)) return false;
    } else if (is_below(m_library.file(*target).path.lexically_normal(), m_library_folders)) {
      if (is_certain) m_walker.visit(*target, walk);
    } else if (!is_certain || !read_opening(*target, walk)) {
      return false;
    }
  }
  return true;
}

std::optional<HeaderSet> IncludeGraph::precompilable(const fs::path& source) {
  m_library.forget_absent_files();
  const auto file = m_library.find(source);
  if (!file) return std::nullopt;
  IncludeWalk read = start();
  read_opening(*file, read);
  std::erase_if(read.switches, [](const auto& each) { return !affects_later_code(*each.directive); });
  std::ranges::sort(read.macro_uses);
  read.macro_uses.erase(std::unique(read.macro_uses.begin(), read.macro_uses.end()), read.macro_uses.end());
  HeaderSet headers = 0;
  for (std::size_t bit = 0; bit < m_closures.size(); ++bit) {
    const auto& closure = m_closures[bit];
    const auto holds = [&](std::size_t member) { return std::binary_search(closure.begin(), closure.end(), member); };
    const auto position = [&](std::size_t member) { return grown_entry(read.position, member); };
    const auto is_from_outside = [&](const auto& pair) { return holds(pair.first) && !holds(pair.second); };
    const auto comes_before = [&](const auto& change) {
      return !holds(change.file) &&
             std::ranges::any_of(closure, [&](std::size_t member) { return position(member) > change.files_before; });
    };
    if (!closure.empty() && !contains(closure, 0U, position) &&
        std::ranges::none_of(read.macro_uses, is_from_outside) && std::ranges::none_of(read.switches, comes_before)) {
      headers |= HeaderSet{1} << bit;
    }
  }
  return headers;
}

std::int64_t IncludeGraph::weight(HeaderSet headers) {
  // The cost of the standard library, which nearly every header includes.
  constexpr std::int64_t k_standard_library = 17'000;
  const auto [known, is_new] = m_weights.try_emplace(headers, 0);
  if (!is_new || (headers == 0 && m_forced.empty())) return known->second;
  known->second = k_standard_library;
  std::vector<char> counted;
  const auto add = [&](const std::vector<std::size_t>& files) {
    for (const auto file : files) {
      if (grown_entry(counted, file) == 0) known->second += m_library.file(file).outline.weight;
      counted[file] = 1;
    }
  };
  add(m_forced_closure);
  for (std::size_t bit = 0; bit < m_closures.size(); ++bit) {
    if ((headers >> bit & 1U) != 0) add(m_closures[bit]);
  }
  return known->second;
}

std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight) {
  // Building a precompiled header costs about as much time as it saves on three files.
  constexpr std::int64_t k_break_even_files = 3;
  // A precompiled header takes hundreds of megabytes, so it must add at least this much to the total saving.
  constexpr std::int64_t k_least_percent = 1;
  struct Kind {
    std::int64_t count = 0;
    std::int64_t saved = 0;
  };
  std::map<HeaderSet, Kind> kinds;
  for (const auto file : files) ++kinds[file].count;
  std::set<HeaderSet> candidates;
  for (const auto& one : kinds) {
    for (const auto& other : kinds) candidates.insert(one.first & other.first);
  }
  std::vector<HeaderSet> chosen;
  for (std::int64_t total = 0;;) {
    std::pair<std::int64_t, HeaderSet> best = {0, 0};
    for (const auto candidate : candidates) {
      const std::int64_t cost = weight(candidate);
      std::int64_t gain = -k_break_even_files * cost;
      for (const auto& [headers, kind] : kinds) {
        if (is_within(candidate, headers) && cost > kind.saved) gain += kind.count * (cost - kind.saved);
      }
      best = std::max(best, {gain, candidate});
    }
    if (best.first * 100 <= total * k_least_percent) break;
    total += best.first;
    chosen.push_back(best.second);
    for (auto& [headers, kind] : kinds) {
      if (is_within(best.second, headers)) kind.saved = std::max(kind.saved, weight(best.second));
    }
  }
  std::ranges::sort(chosen, std::greater(), weight);
  return chosen;
}

}  // namespace torchmake
