#include "host/settings/options.hpp"

#include <fmt/core.h>

#include "core/knowledge/name_set.hpp"
#include "core/knowledge/problem.hpp"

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

Options gather_options(const Variables& flags, const Variables& environment, const Variables& remembered,
                       const Options& settings) {
  Options options;
  const auto add = [&](const Variables& variables, Origin origin) {
    for (const auto& [name, value] : variables) {
      if (variable_kind(name) != VariableKind::none) options.try_emplace(name, Option{value, origin});
    }
  };
  add(flags, Origin::flag);
  add(environment, Origin::variable);
  for (const auto& [name, option] : settings) {
    if (variable_kind(name) != VariableKind::none) options.try_emplace(name, option);
  }
  add(remembered, Origin::last_build);
  std::erase_if(options, [](const auto& entry) { return entry.second.value.empty(); });
  return options;
}

Variables option_values(const Options& options) {
  Variables values;
  for (const auto& [name, option] : options) values[name] = option.value;
  return values;
}

Variables values_to_remember(const Options& options) {
  Variables values = option_values(options);
  std::erase_if(values, [&](const auto& entry) { return options.at(entry.first).origin == Origin::settings; });
  return values;
}

std::optional<std::string> option_value(const Options& options, std::string_view name) {
  const auto found = options.find(name);
  return found == options.end() ? std::nullopt : std::optional(found->second.value);
}

std::optional<bool> option_switch(const Options& options, std::string_view name) {
  const auto value = option_value(options, name);
  return value ? parse_switch(*value) : std::nullopt;
}

std::string origin_text(const std::string& name, const Option& option) {
  if (!option.reason.empty()) return option.reason;
  if (option.origin == Origin::flag) return "given on the command line";
  return fmt::format(fmt::runtime(option.origin == Origin::variable ? "{}={} is set" : "the last build had {}={}"),
                     name, shell_quote(option.value));
}

}  // namespace torchmake
