#include "supply/sources/checksum.hpp"

#include <fmt/format.h>
#include <nettle/nettle-meta.h>

#include <fstream>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"

namespace torchmake {

std::string file_checksum(const fs::path& file, const std::string& algorithm) {
  const nettle_hash* hash = nettle_lookup_hash(algorithm.c_str());
  if (hash == nullptr) throw InputError(fmt::format("{} is not a known kind of hash", algorithm));
  std::ifstream input(file, std::ios::binary);
  if (!input || !is_file(file)) throw InputError(fmt::format("cannot read the file {}", file.string()));
  std::vector<std::uint64_t> state(hash->context_size / sizeof(std::uint64_t) + 1);
  hash->init(state.data());
  std::string block(1 << 16, '\0');
  while (input.read(block.data(), std::ssize(block)).gcount() > 0)
    hash->update(state.data(), static_cast<std::size_t>(input.gcount()),
                 reinterpret_cast<const std::uint8_t*>(block.data()));
  std::vector<std::uint8_t> digest(hash->digest_size);
  hash->digest(state.data(), digest.size(), digest.data());
  return fmt::format("{}:{:02x}", algorithm, fmt::join(digest, ""));
}

void require_checksum(const fs::path& file, const Strings& hashes) {
  Variables found;
  for (const auto& expected : hashes) {
    const std::string algorithm = expected.substr(0, expected.find(':'));
    if (!found.contains(algorithm)) found[algorithm] = file_checksum(file, algorithm);
    if (found[algorithm] == expected) return;
  }
  if (!hashes.empty())
    throw Stop(known_finding("hash-mismatch", {{"file", file.filename()}, {"found", found.begin()->second}}));
}

}  // namespace torchmake
