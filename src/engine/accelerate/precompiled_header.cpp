#include "engine/accelerate/precompiled_header.hpp"

#include <re2/re2.h>

#include <unordered_set>
#include <utility>

#include "engine/accelerate/includes.hpp"

namespace torchmake {

Strings header_flags(const CompileCommand& command) {
  Strings flags = command.flags;
  // Only the listed headers are known not to read these macros.
  if (command.forced_headers.empty()) std::erase_if(flags, defines_unread_macro);
  return flags;
}

bool suits_precompiled_header(const CompileCommand& command) {
  // -fmodule* changes what a header compiles to. The other flags change header lookup in ways IncludeGraph ignores.
  static const LazyRE2 k_unsuited = {
      "-(?:fmodule|iquote|imacros|I-$|iwithprefix|include|-include|Wp,-[Ii]|Xpreprocessor)", RE2::Latin1};
  const auto is_unsuited = [&](const std::string& flag) {
    re2::StringPiece start = flag;
    // A flag that names this source or its object would need a precompiled header for this one file.
    return RE2::Consume(&start, *k_unsuited) || contains(flag, command.output) || contains(flag, command.source);
  };
  return command.language == Language::cxx && !command.dependency_file.empty() &&
         std::ranges::none_of(command.flags, is_unsuited);
}

PrecompiledHeader::PrecompiledHeader(const fs::path& folder, std::string text, bool for_clang)
    : m_header(folder / "headers.hpp"), m_text(std::move(text)), m_for_clang(for_clang) {
  const DependencyFile kept = DependencyFile::parse(read_file(beside(".inputs")).value_or(""));
  m_stamp = kept.target;
  m_inputs = kept.inputs;
}

bool PrecompiledHeader::is_current(const Stamp& stamp) {
  if (!m_stamp.empty() && (m_stamp != stamp(m_inputs) || !is_file(beside(".gch")))) m_stamp.clear();
  return !m_stamp.empty() && !m_failed;
}

Strings PrecompiledHeader::start_making(const CompileCommand& like) {
  fs::remove_all(m_header.parent_path());
  write_file(m_header, m_text);
  m_making_since = content_changed_at(m_header);
  Strings command = concatenated({like.compiler}, header_flags(like));
  // Clang can also instantiate the templates once, in the precompiled header.
  if (m_for_clang) command.emplace_back("-fpch-instantiate-templates");
  append(command, {"-MD", "-MF", beside(".d"), "-x", "c++-header", "-c", m_header, "-o", beside(".gch")});
  return command;
}

void PrecompiledHeader::finish_making(bool succeeded, const fs::path& ran_in, const Stamp& stamp) {
  const auto started = std::exchange(m_making_since, std::nullopt);
  m_inputs.clear();
  for (const auto& input : DependencyFile::parse(read_file(beside(".d")).value_or("")).inputs) {
    if (const fs::path path = plain_path(ran_in / input); path != m_header) m_inputs.push_back(path);
  }
  // Distrust the header if an input changed during the compile, or is missing because its name was parsed wrongly.
  const auto is_unreliable = [&](const std::string& input) {
    const auto changed = content_changed_at(input);
    return !changed || changed > started;
  };
  if (!succeeded || m_inputs.empty() || std::ranges::any_of(m_inputs, is_unreliable)) return;
  const std::string made = stamp(m_inputs);
  write_file(beside(".inputs"), DependencyFile{made, m_inputs}.text());
  m_stamp = made;
}

CompileCommand PrecompiledHeader::applied_to(CompileCommand command) const {
  // Both compilers look for the .gch file beside the first forced header.
  command.forced_headers = {m_header};
  return command;
}

void PrecompiledHeader::complete_dependencies(const CompileCommand& command) const {
  const fs::path path = command.path(command.dependency_file);
  DependencyFile file = DependencyFile::parse(read_file(path).value_or(""));
  const std::unordered_set<std::string_view> own(m_inputs.begin(), m_inputs.end());
  std::erase_if(file.inputs, [&](const std::string& input) { return own.contains(input) || contains(input, name()); });
  append(file.inputs, m_inputs);
  write_file(path, file.text());
}

}  // namespace torchmake
