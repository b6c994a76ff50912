// torchmake.toml: a team's or a site's choices. docs/settings.md describes it.
#pragma once

#include <optional>
#include <string>

#include "core/knowledge/embedded.hpp"
#include "host/settings/options.hpp"

namespace torchmake {

/// What a file does not say is absent.
struct Settings {
  Options variables;  ///< [env], and the keys that stand for a variable.
  std::optional<Strings> nodes;
  std::optional<Strings> waived;
  std::optional<long long> time_limit;
  std::optional<bool> no_fix;
  std::optional<bool> plain;
  std::optional<bool> lean;
  std::optional<std::string> hosts;
  std::optional<std::string> cache_url;

  /// Takes from `weaker` what is not yet said.
  void fill(const Settings& weaker);
};

/// Throws InputError, naming the line, for a wrong key or value.
Settings parse_settings(const TextFile& file);

}  // namespace torchmake
