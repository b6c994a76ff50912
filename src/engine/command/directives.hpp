#pragma once

#include <cstdint>
#include <functional>

#include "core/model/text.hpp"

namespace torchmake {

/// A preprocessor line that bears on which headers a file reads, or on how it reads them.
struct Directive {
  enum class Kind : std::uint8_t { include, include_beside, define, undefine, pragma, open, alternative, close };

  Kind kind = Kind::include;
  std::string name;  ///< The header, the macro, or a pragma's text.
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

/// Whether a macro is defined, or a line is compiled, as far as can be told without the compiler.
enum class Truth : std::uint8_t { no, unknown, yes };

inline Truth negated(Truth truth) {
  return truth == Truth::unknown ? truth : truth == Truth::no ? Truth::yes : Truth::no;
}

/// Follows the conditions of one file.
class Branches {
 public:
  /// Takes the next directive. `is_defined` is asked about each macro that a condition tests, by its place there.
  void follow(const Directive& directive, const std::function<Truth(std::size_t)>& is_defined);

  /// Whether the lines after it are compiled.
  Truth active() const { return m_active; }

 private:
  struct Branch {
    Truth outside;
    Truth earlier_taken;
  };

  std::vector<Branch> m_open;
  Truth m_active = Truth::yes;
};

}  // namespace torchmake
