#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/knowledge/rows.hpp"
#include "core/log/lines.hpp"
#include "core/model/text.hpp"

namespace torchmake {
namespace {

/// Characters that forums, word processors and translated compilers write, each with its plain replacement.
constexpr std::array<std::pair<std::string_view, std::string_view>, 20> k_typography = {{
    {"‘", "'"},      {"’", "'"},      {"‚", "'"},     {"`", "'"},     {"“", "\""},  {"”", "\""},  {"„", "\""},
    {"«", "\""},     {"»", "\""},     {"– ", "- "},   {"–", "--"},    {"—", "--"},  {"−", "-"},   {"…", "..."},
    {"\u00a0", " "}, {"\u202f", " "}, {"\ufeff", ""}, {"\u200b", ""}, {"：", ": "}, {"\t", "\t"},
}};

struct Frames {
  explicit Frames(const Row& row) : any(join(row.list("frames"), "|")), columns(row.text("columns")) {}

  RE2 any;
  RE2 columns;
};

/// The length of the terminal escape that starts `text`.
std::size_t escape_length(std::string_view text) {
  if (text.size() < 2) return 1;
  if (text[1] == '[') {
    const auto last = text.find_first_not_of("0123456789;:?<=>", 2);
    return last == std::string_view::npos ? text.size() : last + 1;
  }
  if (text[1] == ']') {  // A title or a link, which GCC puts around option names.
    const auto end = text.find_first_of("\a\x1b", 2);
    return end == std::string_view::npos ? 2 : end;
  }
  if (text[1] == '(') return std::min<std::size_t>(3, text.size());
  return contains("\\78=>M", text.substr(1, 1)) ? 2 : 1;
}

/// Appends the replacement for the unusual character that starts `text`, and returns that character's length.
std::size_t clean_character(std::string_view text, std::string& out) {
  if (text.front() == '\x1b') return escape_length(text);
  // A dash at the start of a line was CMake's "--". A dash between words was a hyphen.
  if (text.starts_with("– ") && trim(out).empty()) out += '-';
  for (const auto& [written, meant] : k_typography) {
    if (!text.starts_with(written)) continue;
    out += meant;
    return written.size();
  }
  if (static_cast<unsigned char>(text.front()) < 0x80) return 1;
  if (text.size() > 1 && text[0] == '\xc2' && (text[1] & 0xe0) == 0x80) return 2;  // The controls U+0080 to U+009F.
  const auto run = static_cast<std::size_t>(
      std::find_if(text.begin() + 1, text.end(), [](char byte) { return (byte & 0xc0) != 0x80; }) - text.begin());
  // utfcpp throws if the input ends inside a character, so a space is added at the end.
  const std::string padded = std::string(text.substr(0, run)) + ' ';
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(out));
  out.pop_back();
  return run;
}

}  // namespace

std::size_t skip_plain_bytes(std::string_view text, std::size_t at) {
  // Every byte of a log passes through here, so they are tested sixteen at a time.
  using Bytes = signed char __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);
  const auto is_unusual = [](auto bytes) { return (bytes < ' ') | (bytes > '~') | (bytes == '`'); };
  for (Bytes bytes{}; at + sizeof bytes <= text.size(); at += sizeof bytes) {
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(is_unusual(bytes));
    if ((low | high) != 0)
      return at + static_cast<std::size_t>(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }
  while (at < text.size() && is_unusual(text[at]) == 0) ++at;
  return at;
}

void clean_characters(std::string_view text, std::string& out) {
  out.clear();
  // Backticks around a whole line are Markdown, and not quotes that a tool printed.
  if (text.size() > 2 && text.starts_with('`') && text.ends_with('`')) text = text.substr(1, text.size() - 2);
  while (!text.empty()) {
    const std::size_t plain = skip_plain_bytes(text, 0);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(clean_character(text, out));
  }
}

Line without_frames(std::string_view text) {
  constexpr std::string_view k_file = "data/logs/frames.toml";
  static const Frames k_frames(read_row({k_file, embedded_text(k_file)}));
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  if (re2::StringPiece all(text.data(), text.size()), names;
      contains(text, "\t") && RE2::Consume(&all, k_frames.columns, &names)) {
    text.remove_prefix(names.size());
  }
  while (true) {
    std::size_t indent = 0;
    while (indent < text.size() && (text[indent] == ' ' || text[indent] == '\t')) ++indent;
    text.remove_prefix(indent);
    // Most lines of a long log start in one of these ways, and no prefix does.
    const bool is_bare = text.empty() || text.front() == '-' || text.front() == '/' || is_progress(text);
    re2::StringPiece rest(text.data(), text.size());
    if (is_bare || !RE2::Consume(&rest, k_frames.any)) return {.text = text, .indent = indent};
    text = {rest.data(), rest.size()};
  }
}

bool is_progress(std::string_view text) {
  if (!text.starts_with('[')) return false;
  bool has_ratio = false;
  for (const char letter : text.substr(1)) {
    if (letter == '/' || letter == '%') {
      has_ratio = true;
    } else if (letter != ' ' && (letter < '0' || letter > '9')) {
      return letter == ']' && has_ratio;
    }
  }
  return false;
}

}  // namespace torchmake
