#include "core/log/shapes.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/knowledge/rows.hpp"
#include "core/log/pattern_index.hpp"

namespace torchmake {
namespace {

constexpr std::array<std::string_view, 14> k_roles = {"plain",     "note",        "warning",    "suspect",     "error",
                                                      "heading",   "consequence", "wrapper",    "failed-step", "step",
                                                      "traceback", "chain",       "configured", "success"};

std::vector<Shape> read_shapes() {
  std::vector<Shape> shapes;
  for (const auto& row : embedded_rows("data/logs/shapes.toml", "shape")) {
    const auto role = std::ranges::find(k_roles, row.text("role"));
    if (role == k_roles.end()) throw std::logic_error("shapes.toml has an unknown role: " + row.text("role"));
    for (const auto& match : row.list("match")) {
      shapes.push_back({.role = static_cast<Role>(role - k_roles.begin()),
                        .tool = row.text("tool"),
                        .match = match,
                        .has_body = row.has("body"),
                        .is_fatal = row.has("fatal")});
    }
  }
  return shapes;
}

}  // namespace

const std::vector<Shape>& builtin_shapes() {
  static const auto k_shapes = read_shapes();
  return k_shapes;
}

Role role_of(std::string_view line) {
  thread_local PatternIndex index = [] {
    PatternIndex shapes;
    for (const auto& shape : builtin_shapes()) shapes.add(shape.match);
    return shapes;
  }();
  std::vector<std::size_t> candidates;
  index.candidates(line, candidates);
  const auto found = std::ranges::find_if(candidates, [&](std::size_t number) { return index[number].is_in(line); });
  return found == candidates.end() ? Role::plain : builtin_shapes()[*found].role;
}

}  // namespace torchmake
