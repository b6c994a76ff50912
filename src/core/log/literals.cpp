#include "core/log/literals.hpp"

#include <cctype>
#include <cstdint>
#include <utility>

namespace torchmake {
namespace {

/// Parses a pattern in one pass. Syntax that it does not understand counts as matching anything, which is safe.
class LiteralFinder {
 public:
  LiteralFinder(std::string_view pattern, const LiteralCost& cost) : m_rest(pattern), m_cost(cost) {}

  Strings alternatives() {
    Strings all;
    bool each_has_one = true;
    do {
      Strings branch = sequence();
      each_has_one = each_has_one && !branch.empty();
      std::ranges::move(branch, std::back_inserter(all));
    } while (take('|'));
    if (!each_has_one) all.clear();
    return all;
  }

 private:
  enum class Repeat { once, optional, several };

  /// Lower is better.
  std::pair<std::size_t, std::size_t> weakness(const Strings& set) const {
    std::size_t total = 0;
    for (const auto& literal : set) total += m_cost ? m_cost(literal) : 0;
    return {total, SIZE_MAX - std::ranges::min_element(set, {}, &std::string::size)->size()};
  }

  Strings sequence() {
    Strings best;
    std::string run;
    const auto offer = [&](Strings set) {
      if (!set.empty() && (best.empty() || weakness(set) < weakness(best))) best = std::move(set);
    };
    const auto end_run = [&] {
      if (run.size() >= k_shortest_literal) offer({run});
      run.clear();
    };
    while (!m_rest.empty() && m_rest.front() != '|' && m_rest.front() != ')') {
      const bool is_group = take('(');
      Strings inner = is_group ? group() : Strings();
      const std::string_view letter = is_group ? std::string_view() : atom();
      const Repeat repeat = quantifier();
      if (repeat != Repeat::optional) {
        run += letter;
        if (is_group) offer(std::move(inner));
      }
      if (repeat != Repeat::once || letter.empty()) end_run();
    }
    end_run();
    return best;
  }

  /// Reads one atom. Returns the atom's character if it is a literal, and otherwise nothing.
  std::string_view atom() {
    if (take('[')) return skip_class();
    if (take('.') || take('^') || take('$')) return {};
    if (take('\\') && !m_rest.empty() && std::isalnum(static_cast<unsigned char>(m_rest.front())) != 0) {
      return skip_escape();
    }
    std::size_t size = 1;
    while (size < m_rest.size() && (m_rest[size] & 0xc0) == 0x80) ++size;
    return skip(size);
  }

  Strings group() {
    // "(?i)" ends at its parenthesis; "(?i:", "(?:" and "(?P<name>" go on.
    if (take('?') && skip_past(":>)").ends_with(')')) return {};
    Strings inner = alternatives();
    take(')');
    return inner;
  }

  std::string_view skip_class() {
    take('^');
    take(']');
    while (!m_rest.empty() && !take(']')) {
      if (m_rest.starts_with("[:")) {
        skip_past("]");
      } else {
        skip(m_rest.starts_with('\\') ? 2 : 1);
      }
    }
    return {};
  }

  std::string_view skip_escape() {
    const char kind = skip(1).front();
    const bool is_property = kind == 'p' || kind == 'P';
    if (kind == 'Q') {
      skip(m_rest.find("\\E"));
    } else if ((kind == 'x' || is_property) && take('{')) {
      skip_past("}");
    } else if (is_property) {
      skip(1);
    } else if (kind == 'x') {
      skip(2);
    } else if (kind <= '7') {
      skip(m_rest.find_first_not_of("01234567"));
    }
    return {};
  }

  Repeat quantifier() {
    Repeat repeat = Repeat::once;
    if (take('?') || take('*')) {
      repeat = Repeat::optional;
    } else if (take('+')) {
      repeat = Repeat::several;
    } else if (m_rest.size() > 1 && m_rest[0] == '{' && m_rest[1] >= '0' && m_rest[1] <= '9') {
      repeat = skip_past("}")[1] == '0' ? Repeat::optional : Repeat::several;
    }
    if (repeat != Repeat::once) take('?');
    return repeat;
  }

  bool take(char next) {
    if (m_rest.empty() || m_rest.front() != next) return false;
    m_rest.remove_prefix(1);
    return true;
  }

  std::string_view skip(std::size_t size) {
    const auto skipped = m_rest.substr(0, size);
    m_rest.remove_prefix(skipped.size());
    return skipped;
  }

  std::string_view skip_past(std::string_view ends) {
    return skip(std::min(m_rest.find_first_of(ends), m_rest.size()) + 1);
  }

  std::string_view m_rest;
  const LiteralCost& m_cost;
};

}  // namespace

Strings required_literals(std::string_view pattern, const LiteralCost& cost) {
  return LiteralFinder(pattern, cost).alternatives();
}

}  // namespace torchmake
