#pragma once

#include <set>
#include <utility>

#include "core/model/finding.hpp"

namespace torchmake {

/// What a command says while it works, on stderr.
class Console {
 public:
  /// With `assume_yes`, as under --yes, every question is answered with yes.
  explicit Console(bool assume_yes = false);
  ~Console() { clear_status(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  /// Prints a line that stays, under a short label.
  void say(std::string_view label, std::string_view text);
  /// Like say(), but a line that an earlier pass of the build printed is not repeated.
  void say_once(std::string_view label, std::string_view text);
  /// Sets the live line. It is rewritten on a terminal, and printed now and then elsewhere.
  void status(std::string_view text);
  void clear_status();

  /// Tells the user that something was changed, and keeps the text for the final report.
  void report_change(const std::string& change);
  Strings take_changes() { return std::exchange(m_changes, {}); }

  bool confirm(std::string_view question) const;
  /// Shows what would be done about a finding, and asks. After a no, the finding gets a fix that mentions --yes.
  bool consents(Finding& finding, const Strings& shown);

 private:
  bool m_assume_yes;
  bool m_is_terminal;
  bool m_status_shown = false;
  double m_last_plain_line;
  std::set<std::string> m_said;
  Strings m_changes;
};

/// Seconds on a steady clock.
double now_seconds();

}  // namespace torchmake
