#include "host/binary/extent.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace torchmake {

Extent Extent::part(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  if (offset > size || length > size - offset) damaged(fmt::format("{} runs past the end", what));
  return {name, descriptor, start + offset, length};
}

std::string Extent::read(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  const Extent wanted = part(offset, length, what);
  std::string bytes(length, '\0');
  if (pread(descriptor, bytes.data(), length, static_cast<off_t>(wanted.start)) != static_cast<ssize_t>(length)) {
    damaged(fmt::format("{} cannot be read", what));
  }
  return bytes;
}

std::string Extent::head(std::uint64_t length) const { return read(0, std::min(length, size), "its start"); }

void Extent::damaged(std::string_view why) const {
  throw InputError(fmt::format("{} is cut short or damaged: {}", name, why));
}

std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t width) {
  std::uint64_t number = 0;
  for (std::size_t i = width; i > 0; --i) number = number << 8 | static_cast<unsigned char>(bytes.at(offset + i - 1));
  return number;
}

}  // namespace torchmake
