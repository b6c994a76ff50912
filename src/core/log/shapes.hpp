// The kinds of line that build tools print, as written in data/logs/shapes.toml.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

/// The part that a line plays in a failure. data/logs/shapes.toml explains each role.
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
  bool has_body = false;  ///< The indented lines below this line are its message.
  bool is_fatal = false;  ///< The tool stops after this line, even if the log does not say so.
};

/// In order: a line has the first shape that matches it.
const std::vector<Shape>& builtin_shapes();

/// The role of a cleaned line, ignoring the lines around it.
Role role_of(std::string_view line);

}  // namespace torchmake
