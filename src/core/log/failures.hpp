// One error prints many lines. The compiler reports it, then each level of Make, setup.py and pip, while parallel jobs
// keep printing in between. FailureReader splits a log into failures: the diagnostics of one step, with the lines
// around them. It does not decide on causes. It only records which of the caller's patterns each line matches.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/log/lines.hpp"
#include "core/log/pattern_index.hpp"
#include "core/log/shapes.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// A line that matters to a failure, or a CMake message with its lines joined.
struct Diagnostic {
  struct Part {
    std::size_t offset;
    std::size_t line;
  };

  const Shape* shape = nullptr;
  Role role = Role::plain;
  std::string text;
  std::vector<Part> parts;        ///< Where each of its lines starts in `text`. Never empty.
  std::vector<std::size_t> hits;  ///< The watched patterns that match the text or one of its lines.
  std::size_t count = 1;          ///< How often the diagnostic occurs in this failure.
};

/// The relevant output of one step. It may turn out to be only a warning.
struct Failure {
  std::vector<Diagnostic> diagnostics;
  std::string context;  ///< Its step, command, include chain, notes, traceback and consequences, as lines.
  std::string step;     ///< The target that the build tool reported as failed, or empty.
  bool in_configure = false;
  std::size_t position = 0;  ///< The number of steps in the log before this failure.
  std::size_t passage = 0;   ///< Text that a person wrote starts a new passage, which may show another build.
};

/// A diagnostic's message without its file and line, so that repeats compare equal.
std::string_view message_of(std::string_view text);

class FailureReader {
 public:
  using Sink = std::function<void(const Failure&)>;

  FailureReader(const Strings& watched, Sink sink);

  void read(const Line& line);
  /// Ends a log. Another may follow.
  void finish();

  const Pattern& watched(std::size_t number) const { return m_index[m_shapes.size() + number]; }
  std::size_t position() const { return m_position; }

 private:
  /// A CMake message that is still being read.
  struct Message {
    Diagnostic diagnostic;
    std::size_t heading_indent = 0;
    std::optional<std::size_t> indent;
  };

  const Shape* classify(std::string_view text);
  void read_marked(const Line& line, const Shape* shape);
  void read_plain(const Line& line);
  bool read_message(const Line& line);
  void end_message();
  void take_step();
  void name_step(const Line& line, const Shape& shape);
  void start_error();
  void add(const Line& line, const Shape* shape, Role role);
  void add(Diagnostic diagnostic);
  void remember(std::string_view text);
  void end_here();
  void close(std::size_t context_end = std::string::npos);
  bool is_open() const { return !m_failure.diagnostics.empty(); }

  const std::vector<Shape>& m_shapes;
  PatternIndex m_index;  ///< The shapes, then the watched patterns.
  Sink m_sink;
  std::vector<std::size_t> m_candidates;
  std::vector<std::size_t> m_hits;  ///< The watched patterns that match the last classified line.

  Failure m_failure;
  std::string m_context;
  std::optional<Message> m_message;
  std::optional<std::size_t> m_end;  ///< Where in the context the failure ended. Another error starts a new one.
  const Shape* m_heading = nullptr;  ///< Set after a heading, whose message is the next line.
  bool m_awaits_output = false;      ///< A failed step has printed nothing but its command yet.
  bool m_is_chained = false;
  bool m_in_configure = false;
  std::size_t m_blank_lines = 0;
  std::size_t m_plain_lines = 0;
  std::size_t m_position = 0;
  std::size_t m_passage = 0;
};

}  // namespace torchmake
