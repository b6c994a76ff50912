#include "core/model/arch.hpp"

#include <re2/re2.h>

#include <map>

#include "core/model/text.hpp"

namespace torchmake {

std::optional<Arch> Arch::parse(std::string_view text) {
  // Without a dot, the last digit is the minor number. A bare "12" is more likely a typo than capability 1.2.
  static const LazyRE2 k_arch = {R"((?:sm_?|compute_)?([2-9]|1\d)\.?(\d)([af]?)(\+ptx)?)"};
  Arch arch;
  std::string suffix;
  std::string ptx;
  if (!RE2::FullMatch(lower_case(trim(text)), *k_arch, &arch.major, &arch.minor, &suffix, &ptx)) return std::nullopt;
  arch.suffix = suffix.empty() ? '\0' : suffix.front();
  arch.ptx = !ptx.empty();
  return arch;
}

std::string Arch::text() const {
  std::string result = std::to_string(major).append(".").append(std::to_string(minor));
  if (suffix != 0) result += suffix;
  return result;
}

std::string Arch::code() const { return replace_all(text(), ".", ""); }

tl::expected<Archs, std::string> parse_archs(std::string_view text) {
  std::map<Arch, bool> wants_ptx;
  for (const auto& entry : split(text, " \t\r\n;,")) {
    const auto arch = Arch::parse(entry);
    if (!arch) return tl::unexpected(entry);
    wants_ptx[Arch{arch->major, arch->minor, arch->suffix}] |= arch->ptx;
  }
  Archs archs;
  for (const auto& [arch, ptx] : wants_ptx) archs.push_back({arch.major, arch.minor, arch.suffix, ptx});
  return archs;
}

std::string arch_list(const Archs& archs) {
  Strings entries;
  for (const auto& arch : archs) entries.push_back(arch.text().append(arch.ptx ? "+PTX" : ""));
  return join(entries, ";");
}

}  // namespace torchmake
