#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchmake {

/// A range of bytes in an open file. Reading outside the range throws InputError, as damaged() does.
struct Extent {
  std::string name;  ///< For messages: "libx.a(y.o)".
  int descriptor = -1;
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  /// `what` names the part in the error message, if the part is out of range.
  Extent part(std::uint64_t offset, std::uint64_t length, std::string_view what) const;
  std::string read(std::uint64_t offset, std::uint64_t length, std::string_view what) const;
  /// Up to `length` bytes from the start.
  std::string head(std::uint64_t length) const;

  [[noreturn]] void damaged(std::string_view why) const;
};

/// Decodes the little-endian number of `width` bytes at `offset`.
std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t width);

}  // namespace torchmake
