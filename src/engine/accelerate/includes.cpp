#include "engine/accelerate/includes.hpp"

#include <algorithm>

#include "core/knowledge/name_set.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_precompile_data = "data/build/precompile.toml";
constexpr std::size_t k_command_line = SIZE_MAX;

const Strings& listed_headers() {
  static const Strings k_headers = read_row({k_precompile_data, embedded_text(k_precompile_data)}).list("headers");
  return k_headers;
}

bool is_unread_macro(const std::string& name) {
  static const NameSet k_unread(k_precompile_data, "unread_macros");
  return k_unread.contains(name);
}

/// The compiler and the system's headers, which are not read here, define and test these.
bool is_system_macro(const std::string& name) { return name.starts_with('_') || name == "NDEBUG"; }

/// Whether a line of a header changes how all that follows is compiled, the standard library included.
bool changes_all_after(const Directive& directive) {
  using enum Directive::Kind;
  static const NameSet k_macros(k_precompile_data, "library_macros");
  static const NameSet k_pragmas(k_precompile_data, "lasting_pragmas");
  if (directive.kind == pragma) return k_pragmas.contains(directive.name);
  return (directive.kind == define || directive.kind == undefine) && is_system_macro(directive.name) &&
         k_macros.contains(directive.name);
}

/// A vector that grows to hold whatever index is asked for.
template <class Value>
Value& entry(std::vector<Value>& values, std::size_t index) {
  if (index >= values.size()) values.resize(2 * index + 1);
  return values[index];
}

}  // namespace

struct IncludeGraph::Walk {
  struct Macro {
    Truth defined = Truth::no;
    std::optional<std::size_t> setter;
  };

  std::vector<std::size_t> files;
  std::vector<std::size_t> turn;  ///< For each file, its place in `files` from 1; 0 if it was not read.
  std::vector<Macro> macros;
  /// A file that tested a macro, and the other file that had set it.
  std::vector<std::pair<std::size_t, std::size_t>> influences;
  /// A file that changed how all after it is compiled, and how many had been begun by then.
  std::vector<std::pair<std::size_t, std::size_t>> switches;

  Truth test(std::size_t number, const std::string& name, std::size_t file) {
    const Macro& macro = entry(macros, number);
    if (macro.setter && macro.setter != file && macro.setter != k_command_line)
      influences.emplace_back(file, *macro.setter);
    return !macro.setter && is_system_macro(name) ? Truth::unknown : macro.defined;
  }
};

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

std::optional<std::size_t> SourceLibrary::find(const fs::path& path) {
  // Only what exists is remembered: the rest may yet be generated.
  if (!is_file(path)) return std::nullopt;
  const auto [known, is_new] = m_numbers.try_emplace(path.lexically_normal(), m_files.size());
  if (!is_new) return known->second;
  File& file = m_files[*known->second] = {path, outline_source(read_file(path).value_or(""))};
  std::erase_if(file.outline.directives, [](const Directive& directive) {
    return directive.kind == Directive::Kind::define && is_unread_macro(directive.name);
  });
  for (const auto& directive : file.outline.directives) {
    auto& macros = file.macros.emplace_back();
    for (const auto& name : directive.tested) macros.push_back(macro(name));
    if (directive.kind == Directive::Kind::define || directive.kind == Directive::Kind::undefine)
      macros.push_back(macro(directive.name));
  }
  return known->second;
}

IncludeGraph::IncludeGraph(SourceLibrary& library, const CompileCommand& command) : m_library(library) {
  for (const char* flag : {"-I", "-isystem"}) {
    for (const auto& folder : command.values(flag)) {
      if (is_folder(command.path(folder))) m_folders.push_back(command.path(folder));
    }
  }
  for (const auto& definition : command.values("-D"))
    m_defined.push_back(library.macro(definition.substr(0, definition.find('='))));
  for (const auto& name : command.values("-U")) std::erase(m_defined, library.macro(name));
  for (const auto& name : command.forced_headers) {
    const auto file = resolve(name, command.folder);
    m_forced_paths.push_back(file ? library.file(*file).path.lexically_normal() : fs::path(name));
    if (file) m_forced.push_back(*file);
  }
  if (!m_forced.empty()) m_forced_closure = walk(m_forced.front()).files;
  for (const auto& name : listed_headers()) {
    const auto file = resolve(name, {});
    std::ranges::sort(m_closures.emplace_back(file ? walk(*file).files : std::vector<std::size_t>{}));
  }
}

std::optional<std::size_t> IncludeGraph::resolve(const std::string& name, const fs::path& beside) {
  if (const auto file = beside.empty() ? std::nullopt : m_library.find(beside / name)) return file;
  const auto [known, is_new] = m_resolved.try_emplace(name);
  for (auto folder = m_folders.begin(); is_new && !known->second && folder != m_folders.end(); ++folder)
    known->second = m_library.find(*folder / name);
  return known->second;
}

IncludeGraph::Walk IncludeGraph::walk(std::size_t file) {
  Walk walk;
  for (const auto macro : m_defined) entry(walk.macros, macro) = {Truth::yes, k_command_line};
  for (const auto forced : m_forced) visit(forced, walk);
  visit(file, walk);
  return walk;
}

void IncludeGraph::visit(std::size_t number, Walk& walk) {
  using enum Directive::Kind;
  if (entry(walk.turn, number) != 0) return;
  walk.files.push_back(number);
  walk.turn[number] = walk.files.size();
  const SourceLibrary::File& file = m_library.file(number);
  Branches branches;
  for (std::size_t i = 0; i < file.macros.size(); ++i) {
    const Directive& directive = file.outline.directives[i];
    branches.follow(directive,
                    [&](std::size_t term) { return walk.test(file.macros[i][term], directive.tested[term], number); });
    const Truth active = branches.active();
    if (active == Truth::no) continue;
    if (changes_all_after(directive)) walk.switches.emplace_back(number, walk.files.size());
    if (directive.kind == define || directive.kind == undefine) {
      entry(walk.macros, file.macros[i].front()) = {directive.kind == define ? active : negated(active), number};
    } else if ((directive.kind == include || directive.kind == include_beside) && active == Truth::yes) {
      const auto [target, is_new] = m_targets.try_emplace(&directive);
      if (is_new) target->second = resolve(directive.name, directive.kind == include ? "" : file.path.parent_path());
      if (const auto next = target->second) visit(*next, walk);
    }
  }
}

std::optional<HeaderSet> IncludeGraph::precompilable(const fs::path& source) {
  using enum Directive::Kind;
  const auto file = m_library.find(source);
  if (!file) return std::nullopt;
  bool reaches_system = false;
  for (const auto& directive : m_library.file(*file).outline.directives) {
    if (reaches_system && (directive.kind == include || directive.kind == include_beside)) return std::nullopt;
    const bool sets_macro = directive.kind == define || directive.kind == undefine;
    reaches_system = reaches_system || directive.kind == pragma || (sets_macro && is_system_macro(directive.name));
  }
  Walk read = walk(*file);
  std::ranges::sort(read.influences);
  read.influences.erase(std::unique(read.influences.begin(), read.influences.end()), read.influences.end());
  HeaderSet headers = 0;
  for (std::size_t bit = 0; bit < m_closures.size(); ++bit) {
    const auto& closure = m_closures[bit];
    const auto holds = [&](std::size_t member) { return std::binary_search(closure.begin(), closure.end(), member); };
    const auto turn = [&](std::size_t member) { return entry(read.turn, member); };
    const auto is_from_outside = [&](const auto& pair) { return holds(pair.first) && !holds(pair.second); };
    const auto comes_before = [&](const auto& pair) {
      return !holds(pair.first) &&
             std::ranges::any_of(closure, [&](std::size_t member) { return turn(member) > pair.second; });
    };
    if (!closure.empty() && !contains(closure, 0U, turn) && std::ranges::none_of(read.influences, is_from_outside) &&
        std::ranges::none_of(read.switches, comes_before)) {
      headers |= HeaderSet{1} << bit;
    }
  }
  return headers;
}

std::int64_t IncludeGraph::weight(HeaderSet headers) {
  // The standard library's share, which nearly any header brings.
  constexpr std::int64_t k_standard_library = 17'000;
  const auto [known, is_new] = m_weights.try_emplace(headers, 0);
  if (!is_new || (headers == 0 && m_forced.empty())) return known->second;
  known->second = k_standard_library;
  std::vector<char> counted;
  const auto add = [&](const std::vector<std::size_t>& files) {
    for (const auto file : files) {
      if (entry(counted, file) == 0) known->second += m_library.file(file).outline.weight;
      counted[file] = 1;
    }
  };
  add(m_forced_closure);
  for (std::size_t bit = 0; bit < m_closures.size(); ++bit) {
    if ((headers >> bit & 1U) != 0) add(m_closures[bit]);
  }
  return known->second;
}

}  // namespace torchmake
