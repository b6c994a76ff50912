#pragma once

#include "core/model/text.hpp"

namespace torchmake {

/// The first rule of a file that a compiler wrote for -MD.
struct DependencyFile {
  std::string target;  ///< As written.
  Strings inputs;

  static DependencyFile parse(std::string_view text);
  std::string text() const;
};

}  // namespace torchmake
