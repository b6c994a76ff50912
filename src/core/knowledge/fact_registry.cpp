#include "core/knowledge/fact_registry.hpp"

#include <map>

#include "core/knowledge/rows.hpp"

namespace torchmake {
namespace {

std::map<std::string, FactDefinition, std::less<>> read_registry() {
  using enum FactDefinition::Type;
  using enum FactDefinition::Absence;
  std::map<std::string, FactDefinition, std::less<>> definitions;
  for (const Row& row : embedded_rows("data/facts/registry.toml", "fact")) {
    FactDefinition fact{
        .scopes = row.list("scope"), .needs = row.list("needs"), .hidden = row.has("hidden"), .is_registered = true};
    if (row.has("type")) fact.type = row.text("type") == "version" ? version : on_off;
    if (row.has("absent")) fact.absence = row.text("absent") == "fine" ? fine : no_limit;
    for (const auto& key : row.list("keys")) definitions[key] = fact;
  }
  return definitions;
}

}  // namespace

const FactDefinition& fact_definition(std::string_view key) {
  static const auto k_definitions = read_registry();
  static const FactDefinition k_unregistered;
  if (const auto exact = k_definitions.find(key); exact != k_definitions.end()) return exact->second;
  Strings parts = split(key, ".");
  if (parts.size() < 2) return k_unregistered;
  if (parse_integer(parts[1])) parts[1] = "N";
  for (const auto& pattern : {join(parts, "."), parts[0] + ".NAME"}) {
    if (const auto found = k_definitions.find(pattern); found != k_definitions.end()) return found->second;
  }
  return k_unregistered;
}

}  // namespace torchmake
