#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace torchmake {

using Strings = std::vector<std::string>;

template <typename Range, typename Value, typename Projection = std::identity>
  requires(!std::convertible_to<Range, std::string_view>)
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::ranges::find(range, value, projection) != range.end();
}

template <typename Value>
void append(std::vector<Value>& list, const std::vector<Value>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

inline Strings concatenated(Strings front, const Strings& back) {
  append(front, back);
  return front;
}

template <typename Value>
void add_once(std::vector<Value>& list, const std::type_identity_t<Value>& item) {
  if (!contains(list, item)) list.push_back(item);
}

/// Sorts a short range by a key, and keeps the order of equal items. It replaces std::stable_sort, which in
/// libstdc++ 12 calls a deprecated function that Clang reports.
template <typename Range, typename Key>
void sort_stably(Range&& range, Key key) {
  for (auto at = range.begin(); at != range.end(); ++at) {
    std::rotate(std::ranges::upper_bound(range.begin(), at, std::invoke(key, *at), {}, key), at, at + 1);
  }
}

}  // namespace torchmake
