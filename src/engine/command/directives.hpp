#pragma once

#include <cstdint>
#include <functional>

#include "core/model/text.hpp"

namespace torchmake {

/// A preprocessor line that affects which headers a file reads, or how it reads them.
struct Directive {
  /// `code` stands for a file's first line of code, and for a directive that is not understood.
  enum class Kind : std::uint8_t { include, include_beside, define, undefine, pragma, open, alternative, close, code };

  Kind kind = Kind::include;
  std::string name;  ///< The header, the macro, or a pragma's text.
  Strings tested;    ///< The macros in a condition.

  /// For a condition made only of `defined` tests: false for each negated test. Empty for other conditions and `#else`.
  std::vector<bool> must_be_defined;
  bool any_suffices = false;
  bool is_else = false;
};

struct SourceOutline {
  std::vector<Directive> directives;  ///< Without the include guard.
  std::string guard;                  ///< The macro of the include guard, if there is one.
  std::int64_t weight = 0;            ///< Roughly, what it costs to parse.
};

SourceOutline outline_source(std::string_view text);

/// Whether a macro is defined, or a line is compiled, as far as can be told without the compiler.
enum class Truth : std::uint8_t { no, unknown, yes };

inline Truth negated(Truth truth) {
  return truth == Truth::unknown ? truth : truth == Truth::no ? Truth::yes : Truth::no;
}

/// Tracks the #if nesting of one file.
class Branches {
 public:
  /// Processes the next directive. `is_defined` is called with the index of each macro in `directive.tested`.
  void follow(const Directive& directive, const std::function<Truth(std::size_t)>& is_defined);

  /// Whether the lines after the last directive are compiled.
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
