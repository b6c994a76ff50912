#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "core/model/facts.hpp"

namespace torchmake {

inline Facts given(std::initializer_list<std::pair<std::string_view, std::string_view>> values) {
  Facts facts;
  for (const auto& [key, value] : values) facts.set(key, value, "the test");
  return facts;
}

}  // namespace torchmake
