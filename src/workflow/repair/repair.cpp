#include "workflow/repair/repair.hpp"

#include <fmt/core.h>

#include "sys/environment.hpp"

namespace torchmake {
namespace {

std::string own_reference(const std::string& name) { return fmt::format("${{{}}}", name); }

std::string with_held_value(const std::string& name, std::string value, const std::string& held) {
  const std::string reference = own_reference(name);
  if (held.empty()) {
    // An empty entry of a search path means the current folder.
    for (const char* separator : {":", " "}) {
      value = replace_all(replace_all(value, separator + reference, ""), reference + separator, "");
    }
  }
  return replace_all(value, reference, held);
}

}  // namespace

Variables Repairs::applied_to(Variables variables) const {
  for (const auto& [name, value] : set) variables[name] = value;
  for (const auto& name : unset) variables.erase(name);
  return variables;
}

bool adds_to(const std::string& name, const std::string& value) { return contains(value, own_reference(name)); }

Repairs combine_repairs(std::vector<Repair> made, const Variables& asked) {
  Repairs repairs;
  for (const auto& repair : made) {
    for (const auto& [name, value] : repair.set) {
      const std::string& own = repairs.replaced[name] = variable(asked, name).value_or("");
      std::string& held = repairs.set.try_emplace(name, own).first->second;
      held = with_held_value(name, value, held);
    }
    append(repairs.amendments, repair.amendments);
  }
  for (const auto& [name, value] : repairs.set) {
    if (value.empty()) repairs.unset.push_back(name);
  }
  for (const auto& name : repairs.unset) repairs.set.erase(name);
  repairs.made = std::move(made);
  return repairs;
}

bool still_stands(const Repair& repair, const Variables& asked) {
  return std::ranges::all_of(repair.set, [&](const auto& entry) {
    const auto& [name, value] = entry;
    const fs::path named = value.substr(0, value.find(':'));
    if (named.is_absolute() && !is_file(named) && !is_folder(named) && !contains(value, " -")) return false;
    const auto own = asked.find(name);
    if (own != asked.end() && own->second.empty()) return false;  // NAME= forgets it.
    return adds_to(name, value) || variable(asked, name) == variable(repair.replaced, name);
  });
}

}  // namespace torchmake
