#include "core/knowledge/toml.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_largest_toml_mib = 2;
constexpr std::ptrdiff_t k_most_key_parts = 100;

/// toml++ limits the nesting of values, but not of dotted keys. A key with very many dots overflows the stack.
bool has_deep_key(std::string_view line) {
  if (std::ranges::count(line, '.') < k_most_key_parts) return false;
  constexpr const char* k_part = R"([ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*\.)";
  static const RE2 k_deep_key(fmt::format("(?:{}){{{}}}", k_part, k_most_key_parts), RE2::Latin1);
  return RE2::PartialMatch({line.data(), line.size()}, k_deep_key);
}

void refuse_past_limits(const TextFile& file) {
  if (file.text.size() > k_largest_toml_mib << 20) {
    throw InputError(fmt::format("{} is past torchmake's limit for TOML: {} MiB", file.path, k_largest_toml_mib));
  }
  for (std::size_t start = 0, number = 1; start < file.text.size(); ++number) {
    const auto line = file.text.substr(start, file.text.find('\n', start) - start);
    if (has_deep_key(line)) {
      throw InputError(fmt::format("{}:{}: a key has more than {} parts, which is torchmake's limit", file.path, number,
                                   k_most_key_parts));
    }
    start += line.size() + 1;
  }
}

}  // namespace

toml::table parse_toml(const TextFile& file) {
  refuse_past_limits(file);
  try {
    return toml::parse(file.text, file.path);
  } catch (const toml::parse_error& error) {
    reject(error.source(), error.description());
  }
}

void reject(const toml::source_region& place, std::string_view why) {
  throw InputError(fmt::format("{}:{}: {}", place.path ? *place.path : "", place.begin.line, why));
}

std::vector<const toml::table*> toml_entries(const toml::table& parent, std::string_view key) {
  std::vector<const toml::table*> entries;
  const toml::node* node = parent.get(key);
  if (node == nullptr) return entries;
  if (!node->is_array_of_tables()) reject(node->source(), fmt::format("'{}' must be written in [[ ]]", key));
  for (const auto& entry : *node->as_array()) entries.push_back(entry.as_table());
  return entries;
}

}  // namespace torchmake
