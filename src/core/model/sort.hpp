#pragma once

#include <algorithm>
#include <functional>

namespace torchmake {

/// Sorts a short range by a key, keeping the order of equals. libstdc++ 12's stable_sort calls a deprecated function,
/// which Clang reports.
template <typename Range, typename Key>
void sort_stably(Range&& range, Key key) {
  for (auto at = range.begin(); at != range.end(); ++at) {
    std::rotate(std::ranges::upper_bound(range.begin(), at, std::invoke(key, *at), {}, key), at, at + 1);
  }
}

}  // namespace torchmake
