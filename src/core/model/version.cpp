#include "core/model/version.hpp"

#include <algorithm>
#include <charconv>

#include "core/model/text.hpp"

namespace torchmake {

std::optional<Version> Version::parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('v') || text.starts_with('V')) text.remove_prefix(1);
  Version version;
  while (!text.starts_with('-')) {
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) break;
    version.parts.push_back(number);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  if (version.parts.empty()) return std::nullopt;
  return version;
}

std::string Version::text(std::size_t count) const {
  Strings numbers;
  for (std::size_t i = 0; i < std::min(count, parts.size()); ++i) numbers.push_back(std::to_string(parts[i]));
  return join(numbers, ".");
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  const auto [mine, theirs] = std::ranges::mismatch(parts, other.parts);
  if (mine == parts.end() || theirs == other.parts.end()) return std::weak_ordering::equivalent;
  return *mine <=> *theirs;
}

}  // namespace torchmake
