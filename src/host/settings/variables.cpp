#include "host/settings/variables.hpp"

#include <fmt/format.h>

#include "core/knowledge/name_set.hpp"
#include "core/knowledge/problem.hpp"
#include "core/log/tool_output.hpp"
#include "sys/environment.hpp"
#include "sys/secrets.hpp"

namespace torchmake {

VariableKind variable_kind(const std::string& name) {
  constexpr std::string_view k_file = "data/build/variables.toml";
  static const NameSet k_not_options(k_file, "not_options");
  static const NameSet k_pace(k_file, "pace");
  static const NameSet k_read(k_file, "read");
  static const NameSet k_cached(k_file, "cached");
  if (k_not_options.contains(name)) return VariableKind::none;
  if (k_pace.contains(name)) return VariableKind::pace;
  if (k_read.contains(name)) return VariableKind::read;
  return k_cached.contains(name) ? VariableKind::cached : VariableKind::none;
}

BuildVariables::BuildVariables(const VariableSources& sources)
    : m_context(sources.context), m_remembers(sources.remembers) {
  const RE2 switches(join(sources.switches, "|"));
  const auto add = [&](const std::string& name, const Option& option) {
    const bool is_option = variable_kind(name) != VariableKind::none || RE2::FullMatch(name, switches);
    if (is_option || option.origin != Origin::last_build) m_entries.try_emplace(name, Entry{is_option, option});
  };
  for (const auto& [name, value] : sources.flags) add(name, {value, Origin::flag, "given on the command line"});
  for (const auto& [name, value] : sources.environment)
    add(name, {value, Origin::variable, fmt::format("{}={} is set", name, shell_quote(value))});
  for (const auto& [name, option] : sources.settings) add(name, option);
  if (variable(sources.last_build, k_context_entry).value_or("") != m_context) return;
  for (const auto& [name, value] : sources.last_build)
    add(name, {value, Origin::last_build, fmt::format("the last build had {}={}", name, shell_quote(value))});
}

std::optional<std::string> BuildVariables::Entry::effective() const {
  if (chosen) return chosen;
  if (repaired) return repaired->empty() ? std::nullopt : repaired;
  return given && !(is_option && given->value.empty()) ? std::optional(given->value) : std::nullopt;
}

void BuildVariables::give(const std::string& name, Option option) {
  m_entries[name].is_option = true;
  m_entries[name].given = std::move(option);
}

void BuildVariables::repair(const Variables& values) {
  for (const auto& [name, value] : values)
    m_entries.try_emplace(name, Entry{variable_kind(name) != VariableKind::none}).first->second.repaired = value;
}

Variables BuildVariables::given() const {
  Variables values;
  for (const auto& [name, entry] : m_entries) {
    if (entry.given) values[name] = entry.given->value;
  }
  if (!m_context.empty()) values[k_context_entry] = m_context;
  return values;
}

Variables BuildVariables::to_remember() const {
  Variables values = m_remembers ? given() : Variables{};
  std::erase_if(values, [&](const auto& variable) {
    if (variable.first == k_context_entry) return m_context.empty();
    const Entry& entry = m_entries.at(variable.first);
    return !entry.is_option || variable.second.empty() || entry.given->origin == Origin::settings ||
           without_credentials(variable.second) != variable.second;
  });
  return values;
}

std::optional<Option> BuildVariables::option(const std::string& name) const {
  const auto found = m_entries.find(name);
  if (found == m_entries.end() || !found->second.is_option) return std::nullopt;
  const Entry& entry = found->second;
  const auto asked = entry.repaired ? Option{*entry.repaired, Origin::repair, "set by a repair"} : entry.given;
  return asked && !asked->value.empty() ? asked : std::nullopt;
}

std::optional<std::string> BuildVariables::option_value(const std::string& name) const {
  const auto asked = option(name);
  return asked ? std::optional(asked->value) : std::nullopt;
}

std::optional<bool> BuildVariables::option_switch(const std::string& name) const {
  return parse_switch(option_value(name).value_or(""));
}

std::optional<std::string> BuildVariables::value(const std::string& name) const {
  const auto seen = m_entries.contains(name) ? m_entries.at(name).effective() : std::nullopt;
  return seen == "" ? std::nullopt : seen;
}

Variables BuildVariables::environment() const {
  Variables values;
  for (const auto& [name, entry] : m_entries) {
    if (const auto seen = entry.effective()) values[name] = *seen;
  }
  return values;
}

Variables BuildVariables::exported() const {
  Variables values = environment();
  std::erase_if(values, [&](const auto& variable) {
    const Entry& entry = m_entries.at(variable.first);
    return !entry.is_option && !entry.chosen && !entry.repaired && entry.given->origin == Origin::variable;
  });
  return values;
}

Facts BuildVariables::facts() const {
  Facts facts;
  for (const auto& [name, value] : environment())
    facts.set("env." + name, build_variable(name, value).value_or(""),
              m_entries.at(name).chosen ? "this build" : "the environment");
  return facts;
}

}  // namespace torchmake
