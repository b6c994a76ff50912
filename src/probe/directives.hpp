#pragma once

#include <cstdint>

#include "model/text.hpp"

namespace torchmake {

/// A preprocessor line that bears on which headers a file reads, or on how it reads them.
struct Directive {
  enum class Kind : std::uint8_t { include, include_beside, define, undefine, pragma, open, alternative, close };

  Kind kind = Kind::include;
  std::string name;  ///< The header or the macro.
  Strings tested;    ///< The macros in a condition.

  /// For a condition made only of `defined` tests: whether each is to hold. Empty for any other, and for `#else`.
  std::vector<bool> wanted;
  bool any_suffices = false;
  bool is_else = false;
};

struct SourceOutline {
  std::vector<Directive> directives;  ///< Without the include guard.
  std::int64_t weight = 0;            ///< Roughly, what it costs to parse.
};

SourceOutline outline_source(std::string_view text);

}  // namespace torchmake
