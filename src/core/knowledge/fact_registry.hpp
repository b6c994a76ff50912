#pragma once

#include <cstdint>

#include "core/model/text.hpp"

namespace torchmake {

/// A row of data/facts/registry.toml, which says what each field means.
struct FactDefinition {
  enum class Type : std::uint8_t { text, version, on_off };
  enum class Absence : std::uint8_t { unknown, fine, no_limit };

  Type type = Type::text;
  Absence absence = Absence::unknown;
  Strings scopes;
  Strings needs;
  bool hidden = false;
  bool is_registered = false;
};

/// A key that is not in the registry, as in a snapshot from a later release, gets the defaults.
const FactDefinition& fact_definition(std::string_view key);

}  // namespace torchmake
