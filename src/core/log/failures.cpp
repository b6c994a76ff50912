#include "core/log/failures.hpp"

#include <utility>

namespace torchmake {
namespace {

constexpr std::size_t k_lines_before = 100;  ///< Lines of context kept before a failure's first diagnostic.
constexpr std::size_t k_lines_after = 60;    ///< This many plain lines in a row end a failure.
constexpr std::size_t k_context_bytes = std::size_t{128} * 1024;
constexpr std::size_t k_long_command = 400;
constexpr std::size_t k_most_diagnostics = 64;
constexpr std::size_t k_message_lines = 80;
constexpr std::size_t k_unindented_message_lines = 8;

/// A sentence that a person wrote, rather than a path, code or a tool's "name: message".
bool is_prose(const Line& line) {
  return line.indent == 0 && line.text.find_first_of("/\\;{}=<>|") == std::string_view::npos &&
         std::ranges::count(line.text, ' ') >= 3;
}

bool is_command(std::string_view text) {
  return contains(text, " -") || contains(text, " && ") || contains(text, ".exe") || text.starts_with('/');
}

/// Verbose logs consist mostly of long commands. These are not errors, but their -Werror flags can look like errors.
bool is_long_command(std::string_view text) {
  return text.size() > k_long_command && text.find(": ", 1) == std::string_view::npos && contains(text, " -c ");
}

/// Whether the shape is recognised by wording alone. The line's position in a message is then better evidence.
bool is_vague(const Shape& shape) {
  return shape.tool.empty() && (shape.role == Role::suspect || shape.role == Role::warning);
}

/// The offset at which the last `count` lines start.
std::size_t last_lines(std::string_view text, std::size_t count) {
  std::size_t start = text.size();
  for (; count > 0 && start > 1; --count) start = text.rfind('\n', start - 2) + 1;
  return start > 1 ? start : 0;
}

}  // namespace

std::string_view message_of(std::string_view text) {
  for (const std::string_view marker : {" error", "undefined reference", " warning", " fatal", "): "}) {
    if (const auto at = text.find(marker); at != std::string_view::npos) return text.substr(at);
  }
  return text;
}

FailureReader::FailureReader(const Strings& watched, Sink sink) : m_shapes(builtin_shapes()), m_sink(std::move(sink)) {
  for (const auto& shape : m_shapes) m_index.add(shape.match);
  for (const auto& pattern : watched) m_index.add(pattern);
}

void FailureReader::read(const Line& line) {
  if (line.text.empty()) {
    ++m_blank_lines;
    return;
  }
  const bool is_awaited = m_heading != nullptr || m_awaits_output;
  if (m_message && read_message(line)) {  // NOLINT(bugprone-branch-clone): the order of these tests matters.
    remember(line.text);
  } else if (is_progress(line.text)) {
    take_step();
    remember(line.text);
  } else if (!is_awaited && is_long_command(line.text)) {
    remember(line.text);
  } else if (const Shape* shape = classify(line.text); shape != nullptr && !(is_awaited && is_vague(*shape))) {
    read_marked(line, shape);
  } else {
    read_plain(line);
  }
  m_blank_lines = 0;
}

void FailureReader::finish() {
  if (m_message) end_message();
  close();
  m_context.clear();
  m_heading = nullptr;
  m_is_chained = false;
  m_in_configure = false;
  ++m_passage;
}

const Shape* FailureReader::classify(std::string_view text) {
  m_index.candidates(text, m_candidates);
  m_hits.clear();
  if (m_candidates.empty()) return nullptr;
  const auto first_watched = std::ranges::lower_bound(m_candidates, m_shapes.size());
  for (auto at = first_watched; at != m_candidates.end(); ++at) {
    if (m_index[*at].is_in(text)) m_hits.push_back(*at - m_shapes.size());
  }
  const auto matches = [&](std::size_t number) { return m_index[number].is_in(text); };
  const auto matters = [&](std::size_t number) { return m_shapes[number].role != Role::note && matches(number); };
  // Outside a failure, a note matters only if another shape matches too. Healthy logs are full of notes, so skip them.
  if (!is_open() && m_hits.empty() && std::none_of(m_candidates.begin(), first_watched, matters)) return nullptr;
  const auto found = std::find_if(m_candidates.begin(), first_watched, matches);
  return found == first_watched ? nullptr : &m_shapes[*found];
}

void FailureReader::read_marked(const Line& line, const Shape* shape) {
  m_plain_lines = 0;
  m_awaits_output = false;
  m_heading = shape->role == Role::heading ? shape : nullptr;
  switch (shape->role) {
    case Role::step:
    case Role::configured:
    case Role::success:
      take_step();
      break;
    case Role::failed_step:
      if (is_open()) take_step();
      m_awaits_output = true;
      [[fallthrough]];
    case Role::consequence:
      name_step(line, *shape);
      break;
    case Role::traceback: {
      const auto is_fatal = [](const Diagnostic& one) { return one.shape != nullptr && one.shape->is_fatal; };
      if (!m_is_chained && std::ranges::any_of(m_failure.diagnostics, is_fatal)) end_here();
      m_is_chained = false;
      break;
    }
    case Role::chain:
      m_is_chained = true;
      if (m_end == m_context.size()) m_end.reset();
      break;
    case Role::error:
      start_error();
      break;
    default:
      break;
  }
  if (shape->has_body) {
    close();
    m_message = {.diagnostic = {shape, shape->role, std::string(line.text), {{0, line.number}}, m_hits},
                 .heading_indent = line.indent};
  } else if (!m_hits.empty() ||
             (shape->role != Role::note && shape->role != Role::step && shape->role != Role::chain)) {
    add(line, shape, shape->role);
  }
  remember(line.text);
  if (shape->role == Role::consequence || shape->role == Role::wrapper) end_here();
}

void FailureReader::read_plain(const Line& line) {
  if (const Shape* heading = std::exchange(m_heading, nullptr)) {
    start_error();
    add(line, heading, Role::error);
  } else if (line.text.starts_with("-- ")) {  // CMake's status lines stay in the context of what follows.
    close();
    m_in_configure = true;
    ++m_position;
    if (!m_hits.empty()) add(line, nullptr, Role::plain);
  } else if (m_awaits_output && !is_command(line.text)) {
    m_awaits_output = false;
    add(line, nullptr, Role::suspect);
  } else {
    if (is_open() && m_blank_lines > 0 && is_prose(line) && m_hits.empty()) {
      if (m_end) {
        close();
        ++m_passage;
      } else {
        end_here();
      }
    }
    if (is_open() && ++m_plain_lines > k_lines_after) close();
    if (!m_hits.empty()) add(line, nullptr, Role::plain);
  }
  remember(line.text);
}

/// Adds the line to the open CMake message and returns true, or ends the message and returns false.
bool FailureReader::read_message(const Line& line) {
  Diagnostic& message = m_message->diagnostic;
  const std::size_t indent = m_message->indent.value_or(line.indent);
  m_message->indent = indent;
  const Shape* shape = classify(line.text);
  // A paste may have lost the indent that marks where a message ends.
  const bool is_indented = indent > m_message->heading_indent;
  const bool is_other =
      line.text.starts_with("-- ") || is_progress(line.text) ||
      (shape != nullptr && shape->role != Role::note && shape->role != Role::suspect && !is_vague(*shape));
  const bool ends = is_indented ? line.indent < indent || message.parts.size() > k_message_lines
                                : is_other || m_blank_lines > 1 || message.parts.size() > k_unindented_message_lines;
  if (ends || line.text.starts_with("Call Stack") || (shape != nullptr && shape->has_body)) {
    end_message();
    return false;
  }
  // CMake quotes the output of a compiler that failed its test, and that is nearer the cause.
  if (message.role == Role::error && shape != nullptr && shape->role == Role::error) add(line, shape, Role::error);
  message.text += ' ';
  message.parts.push_back({message.text.size(), line.number});
  message.text += line.text;
  append(message.hits, m_hits);
  return true;
}

void FailureReader::end_message() {
  Diagnostic message = std::move(m_message->diagnostic);
  m_message.reset();
  classify(message.text);
  append(message.hits, m_hits);
  std::ranges::sort(message.hits);
  message.hits.erase(std::unique(message.hits.begin(), message.hits.end()), message.hits.end());
  remember(message.text);
  add(std::move(message));
  end_here();
}

void FailureReader::take_step() {
  close();
  m_context.clear();
  m_heading = nullptr;
  m_in_configure = false;
  ++m_position;
}

/// The last progress line often belongs to another job, so the step's name comes from the build tool's own report.
void FailureReader::name_step(const Line& line, const Shape& shape) {
  if (!m_failure.step.empty()) return;
  const auto found = m_index[static_cast<std::size_t>(&shape - m_shapes.data())].find_in(line.text);
  if (found.size() > 1) m_failure.step = found.back();
}

void FailureReader::start_error() {
  if (m_end) close(*m_end);
}

void FailureReader::add(const Line& line, const Shape* shape, Role role) {
  add({shape, role, std::string(line.text), {{0, line.number}}, m_hits});
}

void FailureReader::add(Diagnostic diagnostic) {
  auto& all = m_failure.diagnostics;
  if (all.empty()) {
    m_context.erase(0, last_lines(m_context, k_lines_before));
    m_failure.in_configure = m_in_configure;
    m_failure.position = m_position;
    m_failure.passage = m_passage;
  }
  // Once the list is full, a diagnostic is added only if its role or its matching patterns are new.
  const bool is_full = all.size() >= k_most_diagnostics;
  const auto message = message_of(diagnostic.text);
  const auto same = std::ranges::find_if(all, [&](const Diagnostic& other) {
    return other.role == diagnostic.role && other.hits == diagnostic.hits && (is_full || other.text.ends_with(message));
  });
  if (same != all.end()) {
    same->count += !same->hits.empty() || same->text.ends_with(message) ? 1 : 0;
  } else if (all.size() < 4 * k_most_diagnostics) {
    all.push_back(std::move(diagnostic));
  }
}

void FailureReader::remember(std::string_view text) {
  if (m_context.size() > k_context_bytes) {
    // A failure keeps its start, where its command is, and its latest lines.
    const std::size_t from = is_open() ? m_context.find('\n', k_context_bytes / 2) + 1 : 0;
    const std::size_t to = std::max(from, m_context.find('\n', m_context.size() - k_context_bytes / 4) + 1);
    m_context.erase(from, to - from);
    if (m_end) m_end = std::min(*m_end, from);
  }
  m_context.append(text).push_back('\n');
}

void FailureReader::end_here() {
  if (is_open()) m_end = m_context.size();
}

void FailureReader::close(std::size_t context_end) {
  if (!is_open()) return;
  m_failure.context = m_context.substr(0, context_end);
  m_sink(m_failure);
  const auto is_serious = [](const Diagnostic& one) {
    return one.role == Role::error || one.role == Role::consequence;
  };
  if (std::ranges::any_of(m_failure.diagnostics, is_serious)) {
    m_context.erase(0, context_end);
  }
  m_failure = {};
  m_end.reset();
  m_awaits_output = false;
  m_plain_lines = 0;
}

}  // namespace torchmake
