#include "engine/command/directives.hpp"

#include <cctype>
#include <utility>

namespace torchmake {
namespace {

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Takes the next name, number or other character off the front.
std::string_view next_token(std::string_view& text) {
  text = trim(text);
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
  const std::string_view token = text.substr(0, std::max<std::size_t>(length, 1));
  text.remove_prefix(token.size());
  return token;
}

Directive read_condition(Directive::Kind kind, std::string_view text) {
  Directive directive{.kind = kind};
  // `shape` has "n" for a macro and "d" for `defined`. Only forms such as "d(n)&&!d(n)" or "d(n)||d(n)" are evaluated.
  std::string shape;
  for (auto token = next_token(text); !token.empty(); token = next_token(text)) {
    const bool is_macro = is_name_character(token.front()) && std::isdigit(token.front()) == 0 && token != "defined";
    if (is_macro) directive.tested.emplace_back(token);
    shape += is_macro ? 'n' : token.front();
  }
  directive.any_suffices = contains(shape, "||");
  for (const auto& term : split(replace_all(shape, "(n)", "n"), directive.any_suffices ? "|" : "&")) {
    if (term != "dn" && term != "!dn") {
      directive.must_be_defined.clear();
      break;
    }
    directive.must_be_defined.push_back(term == "dn");
  }
  return directive;
}

std::optional<Directive> read_directive(std::string_view line) {
  using enum Directive::Kind;
  const std::string_view keyword = next_token(line);
  line = trim(line);
  if (keyword == "include" && (line.starts_with('"') || line.starts_with('<'))) {
    return Directive{line.front() == '"' ? include_beside : include,
                     std::string(line.substr(1, line.find_first_of("\">", 1) - 1))};
  }
  line = line.substr(0, std::min(line.find("//"), line.find("/*")));
  if (keyword == "define" || keyword == "undef")
    return Directive{keyword == "define" ? define : undefine, std::string(next_token(line))};
  if (keyword == "ifdef" || keyword == "ifndef" || keyword == "elifdef" || keyword == "elifndef") {
    return Directive{.kind = keyword.starts_with("if") ? open : alternative,
                     .tested = {std::string(next_token(line))},
                     .must_be_defined = {keyword.ends_with("ifdef")}};
  }
  if (keyword == "if" || keyword == "elif") return read_condition(keyword == "if" ? open : alternative, line);
  if (keyword == "else") return Directive{.kind = alternative, .is_else = true};
  if (keyword == "endif") return Directive{close};
  if (keyword != "pragma") return Directive{code};
  if (trim(line) == "once" || contains(line, "diagnostic")) return std::nullopt;
  return Directive{pragma, std::string(line)};
}

void drop_include_guard(SourceOutline& outline) {
  using enum Directive::Kind;
  auto& directives = outline.directives;
  const bool is_guarded = directives.size() > 2 && directives[0].kind == open && directives[1].kind == define &&
                          directives[0].must_be_defined == std::vector{false} &&
                          directives[0].tested[0] == directives[1].name;
  if (!is_guarded) return;
  int depth = 0;
  const auto end = std::ranges::find_if(directives, [&](const Directive& directive) {
    depth += static_cast<int>(directive.kind == open) - static_cast<int>(directive.kind == close);
    return depth == 0;
  });
  if (end + 1 != directives.end()) return;
  outline.guard = directives[1].name;
  directives.pop_back();
  directives.erase(directives.begin());
}

Truth judge_condition(const Directive& condition, const std::function<Truth(std::size_t)>& is_defined) {
  Truth result = condition.any_suffices ? Truth::no : Truth::yes;
  for (std::size_t i = 0; i < condition.tested.size(); ++i) {
    const Truth defined = is_defined(i);
    if (i >= condition.must_be_defined.size()) continue;
    const Truth term = condition.must_be_defined[i] ? defined : negated(defined);
    result = condition.any_suffices ? std::max(result, term) : std::min(result, term);
  }
  return condition.must_be_defined.empty() && !condition.is_else ? Truth::unknown : result;
}

/// Takes the next line off the front, with those that a backslash joins to it.
std::string_view next_joined_line(std::string_view& text) {
  std::size_t end = text.find('\n');
  while (end != std::string_view::npos &&
         (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r")))
    end = text.find('\n', end + 1);
  const std::string_view line = trim(text.substr(0, end));
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return line;
}

}  // namespace

void Branches::follow(const Directive& directive, const std::function<Truth(std::size_t)>& is_defined) {
  using enum Directive::Kind;
  if (directive.kind == open) m_open.push_back({m_active, Truth::no});
  if (m_open.empty()) return;
  Branch& branch = m_open.back();
  if (directive.kind == open || directive.kind == alternative) {
    const Truth holds = branch.outside == Truth::no ? Truth::no : judge_condition(directive, is_defined);
    m_active = std::min({branch.outside, negated(branch.earlier_taken), holds});
    branch.earlier_taken = std::max(branch.earlier_taken, holds);
  } else if (directive.kind == close) {
    m_active = branch.outside;
    m_open.pop_back();
  }
}

SourceOutline outline_source(std::string_view text) {
  constexpr std::string_view k_byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(k_byte_order_mark)) text.remove_prefix(k_byte_order_mark.size());
  SourceOutline outline;
  bool in_comment = false;
  bool has_code = false;
  while (!text.empty()) {
    std::string_view line = next_joined_line(text);
    if (in_comment || line.starts_with("/*")) {
      const auto end = line.find("*/", in_comment ? 0 : 2);
      in_comment = end == std::string_view::npos;
      line = in_comment ? std::string_view() : trim(line.substr(end + 2));
    }
    if (line.starts_with('#')) {
      if (auto directive = read_directive(line.substr(1))) outline.directives.push_back(std::move(*directive));
      const auto comment = line.substr(0, line.find("//")).rfind("/*");
      in_comment = comment != std::string_view::npos && !contains(line.substr(comment), "*/") &&
                   std::ranges::count(line.substr(0, comment), '"') % 2 == 0;
    } else if (!line.empty() && !line.starts_with("//")) {
      if (!std::exchange(has_code, true)) outline.directives.push_back({Directive::Kind::code});
      // Declarations are cheap. The time goes into instantiating templates, and these calls mark the code that does.
      constexpr int k_instantiation = 200;
      outline.weight += static_cast<int>(line.ends_with(';'));
      if (contains(line, "std::move") || contains(line, "std::make_")) outline.weight += k_instantiation;
    }
  }
  drop_include_guard(outline);
  return outline;
}

}  // namespace torchmake
