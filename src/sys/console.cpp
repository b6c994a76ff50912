#include "sys/console.hpp"

#include <fmt/core.h>

#include <chrono>
#include <iostream>

#include "core/report/text.hpp"
#include "sys/secrets.hpp"
#include "sys/terminal.hpp"

namespace torchmake {
namespace {

std::string for_console(std::string_view text) { return without_credentials(printable(text)); }

}  // namespace

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Console::Console(bool assume_yes)
    : m_assume_yes(assume_yes), m_is_terminal(is_terminal(stderr)), m_last_plain_line(now_seconds()) {}

void Console::say(std::string_view label, std::string_view text) {
  clear_status();
  std::cerr << fmt::format("{:<11} {}\n", label, for_console(text));
}

void Console::say_once(std::string_view label, std::string_view text) {
  if (m_said.insert(fmt::format("{} {}", label, text)).second) say(label, text);
}

void Console::status(std::string_view text) {
  constexpr double k_plain_line_seconds = 30;
  if (m_is_terminal) {
    // A line that wraps could not be rewritten.
    const int width = terminal_width(stderr) - 1;
    std::cerr << fmt::format("\r{:.{}}\x1b[K", for_console(text), width);
    m_status_shown = true;
  } else if (now_seconds() - m_last_plain_line >= k_plain_line_seconds) {
    std::cerr << for_console(text).append("\n");
    m_last_plain_line = now_seconds();
  }
}

void Console::clear_status() {
  if (std::exchange(m_status_shown, false)) std::cerr << "\r\x1b[K";
}

void Console::report_change(const std::string& change) {
  say("change", change);
  m_changes.push_back(change);
}

bool Console::confirm(std::string_view question) const { return m_assume_yes || ask_yes(question); }

bool Console::consents(Finding& finding, const Strings& shown) {
  say("needed", finding.summary);
  for (const auto& line : shown) say("", line);
  if (confirm("Do this?")) return true;
  finding.fixes.push_back({.text = "let torchmake do it: build again with --yes"});
  return false;
}

}  // namespace torchmake
