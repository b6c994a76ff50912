#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>

#include "core/knowledge/rows.hpp"

namespace torchmake {

/// The names that match any of the patterns listed under `key` in an embedded file.
class NameSet {
 public:
  NameSet(std::string_view path, std::string_view key)
      : m_pattern(join(read_row({path, embedded_text(path)}).list(key), "|"), RE2::Latin1) {}

  bool contains(const std::string& name) const { return RE2::FullMatch(name, m_pattern); }

 private:
  RE2 m_pattern;
};

}  // namespace torchmake
