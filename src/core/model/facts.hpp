#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/version.hpp"

namespace torchmake {

struct Fact {
  std::string value;
  std::string from;  ///< The source of the value: a command, a file, a line of pasted text or a table.

  bool operator==(const Fact&) const = default;
};

/// What is known about a machine and a build, under the keys in docs/facts.md. An unknown fact is absent.
class Facts {
 public:
  using Map = std::map<std::string, Fact, std::less<>>;

  /// An empty value means "unknown", and is ignored.
  void set(std::string_view key, std::string_view value, std::string_view from);
  /// Like set(), but never replaces a known value.
  void fill(std::string_view key, std::string_view value, std::string_view from);
  void fill(const Facts& other);
  void erase(std::string_view key);
  void erase_under(std::string_view prefix);

  bool has(std::string_view key) const { return m_facts.contains(key); }
  bool is(std::string_view key, std::string_view value) const { return get(key) == value; }
  const Fact* find(std::string_view key) const;
  std::optional<std::string> get(std::string_view key) const;
  /// The value, or "" for an unknown fact.
  std::string text(std::string_view key) const { return get(key).value_or(""); }
  std::optional<Version> version(std::string_view key) const;
  const Map& all() const { return m_facts; }

 private:
  Map m_facts;
};

}  // namespace torchmake
