// Preprocessing every file would take a tenth of the build. Reading the #include lines takes seconds, but may misjudge
// a condition, so it only names suspects, which are then really compiled.
#pragma once

#include "engine/rehearse/waves.hpp"

namespace torchmake {

struct IncludeScan {
  /// For each header that is nowhere on the search path and that no step makes, a small step that seems to need it.
  std::map<std::string, std::size_t> missing;
  /// For each file that was reached, a small step that reads it.
  std::map<std::string, std::size_t> readers;
};

IncludeScan scan_includes(const Waves& waves, const std::vector<StepIds>& sets);

}  // namespace torchmake
