#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>

#include "core/model/error.hpp"
#include "sys/files.hpp"

namespace torchmake {

std::string content_hash(const fs::path& file) {
  std::ifstream input(file, std::ios::binary);
  if (!input) throw InputError(fmt::format("cannot read {}", file.string()));
  XXH64_hash_t hash = 0;
  std::string block(1 << 20, '\0');
  while (input.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash = XXH64(block.data(), static_cast<std::size_t>(input.gcount()), hash);
  }
  return fmt::format("{:016x}", hash);
}

std::string text_hash(std::string_view text) { return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0)); }

}  // namespace torchmake
