#pragma once

#include <set>
#include <utility>

#include "core/model/finding.hpp"

namespace torchmake {

/// Prints a command's progress messages and questions on stderr.
class Console {
 public:
  /// With `assume_yes`, as under --yes, every question is answered with yes.
  explicit Console(bool assume_yes = false);
  ~Console() { clear_status(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  /// Prints a permanent line after a short label.
  void say(std::string_view label, std::string_view text);
  /// Like say(), but a line that an earlier pass of the build printed is not repeated.
  void say_once(std::string_view label, std::string_view text);
  /// Sets the status line. A terminal rewrites it in place. Other streams get it at most every 30 seconds.
  void status(std::string_view text);
  void clear_status();

  /// Tells the user that something was changed, and keeps the text for the final report.
  void report_change(const std::string& change);
  Strings take_changes() { return std::exchange(m_changes, {}); }

  bool confirm(std::string_view question) const;
  /// Shows the proposed fix for a finding, and asks for consent. After a refusal, adds advice about --yes to it.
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
