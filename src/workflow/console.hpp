#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/model/finding.hpp"

namespace torchmake {

/// A build's running commentary, on stderr.
class Console {
 public:
  Console();
  ~Console() { clear_status(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  /// A line that stays, under a short label.
  void say(std::string_view label, std::string_view text);
  /// Likewise, unless it was said before: each attempt at a build makes its choices anew.
  void say_once(std::string_view label, std::string_view text);
  /// The live line: rewritten on a terminal, and printed now and then elsewhere.
  void status(std::string_view text);
  void clear_status();

  /// Shows what would be done about a finding, and asks. After a no, a last fix is added that says how to say yes.
  bool consents(Finding& finding, const Strings& shown, bool yes);
  /// Asks to run the commands of a finding's first fix. Throws Stop, with the finding, unless the answer is yes.
  void require_consent(const Finding& finding, bool yes);

 private:
  bool m_is_terminal;
  bool m_status_shown = false;
  double m_last_plain_line;
  std::set<std::string> m_said;
};

/// Seconds on a steady clock.
double now_seconds();

}  // namespace torchmake
