#include "engine/command/include_walk.hpp"

namespace torchmake {

bool SourceLibrary::exists(const fs::path& path) {
  if (m_present.contains(path) || m_absent.contains(path)) return m_present.contains(path);
  const bool is_present = is_file(path);
  (is_present ? m_present : m_absent).insert(path);
  return is_present;
}

bool SourceLibrary::is_outdated() const {
  return std::ranges::any_of(m_files, [](const File& file) { return file.changed != content_changed_at(file.path); });
}

std::optional<std::size_t> SourceLibrary::find(const fs::path& path) {
  using enum Directive::Kind;
  if (!exists(path)) return std::nullopt;
  const auto [known, is_new] = m_numbers.try_emplace(path.lexically_normal(), m_files.size());
  if (!is_new) return known->second;
  File& file = m_files.emplace_back(File{path, outline_source(read_file(path).value_or(""))});
  file.changed = content_changed_at(path);
  std::erase_if(file.outline.directives, [&](const Directive& directive) {
    return directive.kind == define && m_is_ignored != nullptr && m_is_ignored(directive.name);
  });
  for (const auto& directive : file.outline.directives) {
    auto& macros = file.macros.emplace_back();
    for (const auto& name : directive.tested) macros.push_back(macro(name));
    if (directive.kind == define || directive.kind == undefine) macros.push_back(macro(directive.name));
  }
  return known->second;
}

std::optional<std::size_t> IncludeWalker::resolve(const std::string& name, const fs::path& beside) {
  if (const auto file = beside.empty() ? std::nullopt : m_library.find(beside / name)) return file;
  const auto [known, is_new] = m_folder_of.try_emplace(name, nullptr);
  for (auto folder = m_folders.begin(); is_new && known->second == nullptr && folder != m_folders.end(); ++folder) {
    if (m_library.exists(folder->path / name)) known->second = &*folder;
  }
  return known->second != nullptr && known->second->is_read ? m_library.find(known->second->path / name) : std::nullopt;
}

bool IncludeWalk::enter(std::size_t file) {
  if (grown_entry(position, file) != 0) return false;
  files.push_back(file);
  position[file] = files.size();
  return true;
}

void IncludeWalker::visit(std::size_t file, IncludeWalk& walk) {
  using enum Directive::Kind;
  if (!walk.enter(file)) return;
  const SourceLibrary::File& source = m_library.file(file);
  Branches branches;
  for (std::size_t i = 0; i < source.macros.size(); ++i) {
    const Directive& directive = source.outline.directives[i];
    branches.follow(directive, [&](std::size_t term) {
      const IncludeWalk::Macro& macro = grown_entry(walk.macros, source.macros[i][term]);
      if (macro.setter && macro.setter != file) walk.macro_uses.emplace_back(file, *macro.setter);
      const bool is_known = macro.is_set || walk.knows_system_macros || !is_system_macro(directive.tested[term]);
      return is_known ? macro.defined : Truth::unknown;
    });
    const Truth active = branches.active();
    if (active == Truth::no) continue;
    const bool sets_macro = directive.kind == define || directive.kind == undefine;
    if (directive.kind == pragma || (sets_macro && is_system_macro(directive.name)))
      walk.switches.push_back({&directive, file, walk.files.size()});
    if (sets_macro) {
      grown_entry(walk.macros, source.macros[i].front()) = {directive.kind == define ? active : negated(active), true,
                                                            file};
    } else if ((directive.kind == include || directive.kind == include_beside) && active == Truth::yes) {
      const auto [target, is_new] = m_targets.try_emplace(&directive);
      if (is_new) target->second = resolve(directive.name, directive.kind == include ? "" : source.path.parent_path());
      if (const auto next = target->second) {
        visit(*next, walk);
      } else if (walk.knows_system_macros && m_folder_of.at(directive.name) == nullptr) {
        walk.missing.insert(directive.name);
      }
    }
  }
}

}  // namespace torchmake
