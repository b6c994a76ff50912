#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

/// Numbers joined by dots. A comparison uses only the parts that both versions have, so 13.2 equals 13.
struct Version {
  std::vector<int> parts;

  /// Reads the numbers that start `text`, after an optional "v": "2.6.0a0+git1234" is 2.6.0.
  static std::optional<Version> parse(std::string_view text);

  /// The part at `index`, or 0 past the last.
  int part(std::size_t index) const { return index < parts.size() ? parts[index] : 0; }
  /// The first `count` parts, joined by dots.
  std::string text(std::size_t count = std::string::npos) const;

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace torchmake
