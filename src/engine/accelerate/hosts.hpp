#pragma once

#include "core/model/finding.hpp"

namespace torchmake {

/// Other machines that compile, through distcc.
struct CompileHosts {
  std::string distcc;  ///< Empty for none.
  Variables environment;
  int slots = 0;
};

/// Parses distcc's host list, and also accepts commas between the hosts. Throws InputError.
CompileHosts choose_hosts(const std::string& list, const Variables& environment);

}  // namespace torchmake
