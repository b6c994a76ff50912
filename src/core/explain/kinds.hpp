// Guesses for errors that match no known problem, based on the tool and the wording. See data/logs/kinds.toml.
#pragma once

#include <string_view>
#include <vector>

#include "core/log/pattern_index.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

struct Kind {
  Strings tools;
  Pattern match;
  Pattern with;
  bool warns = false;
  Finding finding;  ///< Without evidence.
};

const std::vector<Kind>& builtin_kinds();

/// The first kind that matches. Every error has a kind, but the result may be null for a warning.
const Kind* find_kind(std::string_view tool, std::string_view text, std::string_view context, bool is_warning);

}  // namespace torchmake
