// The kinds of line that build tools print, as written in data/logs/shapes.toml.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

/// What a line is to a failure. data/logs/shapes.toml gives each one's meaning.
enum class Role {
  plain,
  note,
  warning,
  suspect,
  error,
  heading,
  consequence,
  wrapper,
  failed_step,
  step,
  traceback,
  chain,
  configured,
  success,
};

struct Shape {
  Role role = Role::plain;
  std::string tool;
  std::string match;
  bool has_body = false;  ///< The indented lines below it are its message.
  bool is_fatal = false;  ///< The tool stops after it, whether or not the log says so.
};

/// In order: a line has the first shape that matches it.
const std::vector<Shape>& builtin_shapes();

/// The role of a clean line, seen alone.
Role role_of(std::string_view line);

}  // namespace torchmake
