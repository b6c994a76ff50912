#include "workflow/project/repairs.hpp"

#include <fmt/core.h>

#include "host/settings/variables.hpp"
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

bool adds_to(const std::string& name, const std::string& value) { return contains(value, own_reference(name)); }

Strings Repairs::amendments() const {
  Strings flags;
  for (const auto& repair : made) append(flags, repair.amendments);
  return flags;
}

Variables Repairs::variables(const Variables& given) const {
  Variables values;
  for (const auto& repair : made) {
    for (const auto& [name, value] : repair.set) {
      std::string& held = values.try_emplace(name, variable(given, name).value_or("")).first->second;
      held = with_held_value(name, value, held);
    }
  }
  return values;
}

bool still_applies(const Repair& repair, const Variables& asked) {
  if (!repair.context.empty() && repair.context != variable(asked, k_context_entry)) return false;
  return std::ranges::all_of(repair.set, [&](const auto& entry) {
    const auto& [name, value] = entry;
    const fs::path named = value.substr(0, value.find(':'));
    if (named.is_absolute() && !is_file(named) && !is_folder(named) && !contains(value, " -")) return false;
    const auto own = asked.find(name);
    if (own != asked.end() && own->second.empty()) return false;  // Setting NAME= drops the repair.
    return adds_to(name, value) || variable(asked, name) == variable(repair.replaced, name);
  });
}

}  // namespace torchmake
