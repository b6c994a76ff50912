#include "core/model/facts.hpp"

namespace torchmake {

void Facts::set(std::string_view key, std::string_view value, std::string_view from) {
  if (!value.empty()) m_facts[std::string(key)] = {std::string(value), std::string(from)};
}

void Facts::fill(std::string_view key, std::string_view value, std::string_view from) {
  if (!has(key)) set(key, value, from);
}

void Facts::fill(const Facts& other) { m_facts.insert(other.m_facts.begin(), other.m_facts.end()); }

void Facts::erase(std::string_view key) { m_facts.erase(std::string(key)); }

void Facts::erase_under(std::string_view prefix) {
  std::erase_if(m_facts, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

const Fact* Facts::find(std::string_view key) const {
  const auto found = m_facts.find(key);
  return found == m_facts.end() ? nullptr : &found->second;
}

std::optional<std::string> Facts::get(std::string_view key) const {
  const Fact* fact = find(key);
  return fact != nullptr ? std::optional(fact->value) : std::nullopt;
}

std::optional<Version> Facts::version(std::string_view key) const {
  const Fact* fact = find(key);
  return fact != nullptr ? Version::parse(fact->value) : std::nullopt;
}

}  // namespace torchmake
