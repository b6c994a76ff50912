#include <algorithm>
#include <set>

#include "engine/accelerate/includes.hpp"

namespace torchmake {

std::vector<HeaderSet> choose_header_sets(const std::vector<HeaderSet>& files,
                                          const std::function<std::int64_t(HeaderSet)>& weight) {
  // Building a precompiled header costs about as much time as it saves on three files.
  constexpr std::int64_t k_files_to_repay = 3;
  // A precompiled header takes hundreds of megabytes, so it must add at least this much to the total saving.
  constexpr std::int64_t k_least_percent = 1;
  struct Kind {
    std::int64_t count = 0;
    std::int64_t spared = 0;
  };
  std::map<HeaderSet, Kind> kinds;
  for (const auto file : files) ++kinds[file].count;
  std::set<HeaderSet> candidates;
  for (const auto& one : kinds) {
    for (const auto& other : kinds) candidates.insert(one.first & other.first);
  }
  std::vector<HeaderSet> chosen;
  for (std::int64_t total = 0;;) {
    std::pair<std::int64_t, HeaderSet> best = {0, 0};
    for (const auto candidate : candidates) {
      const std::int64_t cost = weight(candidate);
      std::int64_t gain = -k_files_to_repay * cost;
      for (const auto& [headers, kind] : kinds) {
        if (is_within(candidate, headers) && cost > kind.spared) gain += kind.count * (cost - kind.spared);
      }
      best = std::max(best, {gain, candidate});
    }
    if (best.first * 100 <= total * k_least_percent) break;
    total += best.first;
    chosen.push_back(best.second);
    for (auto& [headers, kind] : kinds) {
      if (is_within(best.second, headers)) kind.spared = std::max(kind.spared, weight(best.second));
    }
  }
  std::ranges::sort(chosen, std::greater(), weight);
  return chosen;
}

}  // namespace torchmake
