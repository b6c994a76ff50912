#include <re2/re2.h>

#include <array>

#include "host/settings/settings.hpp"

namespace torchmake {

std::optional<long long> parse_duration(std::string_view text) {
  // Each form captures days, hours, minutes and seconds.
  static const std::array<RE2, 4> k_forms = {
      RE2(R"(()()(\d{1,9})(?::(\d{1,9}))?)"), RE2(R"(()(\d{1,9}):(\d{1,9}):(\d{1,9}))"),
      RE2(R"((\d{1,9})-(\d{1,9})(?::(\d{1,9})(?::(\d{1,9}))?)?)"),
      RE2(R"((?:(\d{1,9}) ?d ?)?(?:(\d{1,9}) ?h ?)?(?:(\d{1,9}) ?m(?:in)? ?)?(?:(\d{1,9}) ?s)?)")};
  const std::string typed = lower_case(trim(text));
  for (const RE2& form : k_forms) {
    std::array<std::string, 4> parts;
    if (typed.empty() || !RE2::FullMatch(typed, form, &parts[0], &parts[1], &parts[2], &parts[3])) continue;
    const auto part = [&](std::size_t index) { return parse_integer(parts.at(index)).value_or(0); };
    return ((part(0) * 24 + part(1)) * 60 + part(2)) * 60 + part(3);
  }
  return std::nullopt;
}

}  // namespace torchmake
