#include "core/log/lines.hpp"

#include <utf8.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_mark_little = "\xff\xfe";
constexpr std::string_view k_mark_big = "\xfe\xff";

/// Converts the whole characters at the start of `bytes`, and removes them.
std::string take_utf16(std::string& bytes, bool little) {
  const auto unit = [&](std::size_t at) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return static_cast<char16_t>(little ? second << 8 | first : first << 8 | second);
  };
  std::u16string units;
  std::size_t at = 0;
  for (; at + 2 <= bytes.size(); at += 2) {
    const bool leads = (unit(at) & 0xfc00) == 0xd800;
    if (leads && at + 4 > bytes.size()) break;
    if (leads && (unit(at + 2) & 0xfc00) == 0xdc00) {
      units += {unit(at), unit(at + 2)};
      at += 2;
    } else {
      units += (unit(at) & 0xf800) == 0xd800 ? u'\ufffd' : unit(at);  // utfcpp refuses half a pair.
    }
  }
  bytes.erase(0, at);
  std::string text;
  utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  return text;
}

}  // namespace

void LineReader::feed(std::string_view bytes) {
  if (m_encoding == Encoding::utf8) {
    split_lines(bytes);
  } else {
    m_undecoded += bytes;
    decode(false);
  }
}

void LineReader::finish() {
  decode(true);
  if (!m_partial.empty()) end_line({}, '\n');
}

void LineReader::decode(bool at_end) {
  if (m_encoding == Encoding::undecided) {
    if (m_undecoded.size() < k_mark_little.size() && !at_end) return;
    m_encoding = m_undecoded.starts_with(k_mark_little) ? Encoding::utf16_little
                 : m_undecoded.starts_with(k_mark_big)  ? Encoding::utf16_big
                                                        : Encoding::utf8;
  }
  if (m_encoding == Encoding::utf8) {
    split_lines(m_undecoded);
    m_undecoded.clear();
  } else {
    split_lines(take_utf16(m_undecoded, m_encoding == Encoding::utf16_little));
  }
}

void LineReader::split_lines(std::string_view text) {
  std::size_t start = 0;
  for (auto at = skip_plain_bytes(text, 0); at < text.size(); at = skip_plain_bytes(text, at + 1)) {
    if (text[at] == '\n' || text[at] == '\r') {
      end_line(text.substr(start, at - start), text[at]);
      start = at + 1;
    } else {
      m_needs_cleaning = true;
    }
  }
  keep(text.substr(start));
}

void LineReader::keep(std::string_view part) {
  m_partial += part;
  if (m_partial.size() > 2 * k_line_end_bytes) {
    m_partial.replace(k_line_end_bytes, m_partial.size() - 2 * k_line_end_bytes, " ");
  }
}

void LineReader::end_line(std::string_view last_part, char terminator) {
  std::string_view text = last_part;
  const bool is_cut = m_partial.size() + text.size() > 2 * k_line_end_bytes;
  if (!m_partial.empty() || is_cut) {
    keep(last_part);
    text = m_partial;
  }
  // Text that a carriage return overwrites is read like any other line, because it may contain an error.
  const bool is_line = !text.empty() || (terminator == '\n' && !m_redrawn);
  if (is_line) {
    if (m_needs_cleaning) {
      clean_characters(text, m_scratch);
      text = m_scratch;
    }
    Line line = without_frames(text);
    line.number = m_number;
    line.is_cut = is_cut;
    line.whole = text;
    m_sink(line);
  }
  m_redrawn = terminator == '\r' && (m_redrawn || is_line);
  m_number += terminator == '\n' ? 1 : 0;
  m_needs_cleaning = false;
  m_partial.clear();
}

std::optional<std::string> why_not_text(std::string_view start) {
  std::string text(start);
  if (start.starts_with(k_mark_little) || start.starts_with(k_mark_big)) {
    std::string bytes = std::move(text);
    text = take_utf16(bytes, start.starts_with(k_mark_little));
  }
  if (utf8::starts_with_bom(text.begin(), text.end())) text.erase(0, 3);
  if (trim(text).empty() && start.size() < k_line_end_bytes) return "is empty";

  // A tenth of random bytes are control characters that terminal output never has. A log may have a few by accident.
  const auto is_control = [](unsigned char byte) { return byte < '\a' || (byte > '\r' && byte < ' ' && byte != 0x1b); };
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(text, is_control));
  if (controls * 3 > text.size() || (controls >= 32 && controls * 20 > text.size())) {
    return "is binary, not text in UTF-8 or in UTF-16 with a byte-order mark";
  }
  return std::nullopt;
}

}  // namespace torchmake
