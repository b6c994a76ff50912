#include "core/model/spelling.hpp"

#include <algorithm>
#include <vector>

namespace torchmake {
namespace {

std::size_t slips_between(std::string_view left, std::string_view right) {
  std::vector slips(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
  for (std::size_t i = 0; i <= left.size(); ++i) {
    for (std::size_t j = 0; j <= right.size(); ++j) {
      std::size_t& least = slips[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least = std::min(
          {slips[i - 1][j] + 1, slips[i][j - 1] + 1, slips[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
        least = std::min(least, slips[i - 2][j - 2] + 1);
    }
  }
  return slips.back().back();
}

}  // namespace

std::optional<std::string> likely_meant(std::string_view typed, const Strings& known) {
  std::optional<std::string> best;
  std::size_t too_many = typed.size() > 4 ? 3 : 2;
  for (const auto& word : known) {
    if (std::max(word.size(), typed.size()) - std::min(word.size(), typed.size()) >= too_many) continue;
    if (const std::size_t slips = slips_between(lower_case(typed), lower_case(word)); slips < too_many) {
      best = word;
      too_many = slips;
    }
  }
  return best;
}

}  // namespace torchmake
