// NVIDIA numbers each GPU design with a "compute capability". A binary holds machine code (a cubin) for some
// capabilities, and perhaps PTX, an assembly language that the driver can compile for later ones.
#pragma once

#include <tl/expected.hpp>

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

struct Arch {
  int major = 0;
  int minor = 0;
  char suffix = 0;   ///< 'a': this capability alone; 'f': its family.
  bool ptx = false;  ///< PTX is wanted beside the cubin.

  /// Reads "8.6", "86", "sm_86", "compute_86", "9.0a" or "8.6+PTX", in any letter case.
  static std::optional<Arch> parse(std::string_view text);

  std::string text() const;  ///< "9.0a", without "+PTX".
  std::string code() const;  ///< "90a", as in nvcc's "sm_90a".

  auto operator<=>(const Arch&) const = default;
};

using Archs = std::vector<Arch>;

/// Reads a list separated by spaces, semicolons or commas, sorted and without repeats.
/// The error is the entry that is not an architecture.
tl::expected<Archs, std::string> parse_archs(std::string_view text);

/// "8.0;9.0+PTX": the form that both of PyTorch's parsers accept.
std::string arch_list(const Archs& archs);

}  // namespace torchmake
