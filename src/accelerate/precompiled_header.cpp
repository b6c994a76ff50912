#include "accelerate/precompiled_header.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "accelerate/dependency_file.hpp"
#include "accelerate/includes.hpp"

namespace torchmake {

std::string short_hash(std::string_view text) { return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size())); }

PrecompiledHeader::PrecompiledHeader(const fs::path& folder, std::string text, bool for_clang)
    : m_header(folder / "headers.hpp"), m_text(std::move(text)), m_for_clang(for_clang) {
  const DependencyFile kept = DependencyFile::parse(read_file(beside(".inputs")).value_or(""));
  m_stamp = kept.target;
  m_inputs = kept.inputs;
}

std::string PrecompiledHeader::stamp() const {
  std::string times;
  for (const auto& input : m_inputs) times.append(std::to_string(content_changed_at(input).value_or(0))).push_back(' ');
  return short_hash(times);
}

bool PrecompiledHeader::is_current() {
  if (!m_stamp.empty() && (m_stamp != stamp() || !is_file(beside(".gch")))) m_stamp.clear();
  return !m_stamp.empty() && !m_failed;
}

Strings PrecompiledHeader::start_making(const CompileCommand& like) {
  fs::remove_all(m_header.parent_path());
  write_file(m_header, m_text);
  m_making_since = content_changed_at(m_header);
  Strings command = {like.compiler};
  std::ranges::copy_if(like.flags, std::back_inserter(command), std::not_fn(defines_unread_macro));
  // Clang can also do the templates' instantiation once for all.
  if (m_for_clang) command.emplace_back("-fpch-instantiate-templates");
  command.insert(command.end(), {"-MD", "-MF", beside(".d"), "-x", "c++-header", "-c", m_header, "-o", beside(".gch")});
  return command;
}

void PrecompiledHeader::finish_making(bool succeeded, const fs::path& ran_in) {
  const auto started = std::exchange(m_making_since, std::nullopt);
  m_inputs.clear();
  for (const auto& input : DependencyFile::parse(read_file(beside(".d")).value_or("")).inputs) {
    if (const fs::path path = (ran_in / input).lexically_normal(); path != m_header) m_inputs.push_back(path);
  }
  const auto changed_meanwhile = [&](const std::string& input) { return content_changed_at(input) > started; };
  if (!succeeded || m_inputs.empty() || std::ranges::any_of(m_inputs, changed_meanwhile)) return;
  const std::string made = stamp();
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
  file.inputs.insert(file.inputs.end(), m_inputs.begin(), m_inputs.end());
  write_file(path, file.text());
}

}  // namespace torchmake
