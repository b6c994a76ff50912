#pragma once

#include "engine/accelerate/cache.hpp"
#include "engine/accelerate/hosts.hpp"
#include "host/settings/variables.hpp"

namespace torchmake {

struct SpeedRequest {
  bool plain = false;
  bool lean = false;
  std::string hosts;
  std::string cache_url;
};

struct BuildPlace {
  fs::path root;   ///< A folder that contains both the sources and the objects. May be empty.
  fs::path state;  ///< The folder for this run's state.
  bool develop = false;
};

/// How compiles and links are made faster.
struct Speedups {
  BuildPlace place;
  int cores = 1;
  long long memory_mib = 0;
  CompilerCache cache;
  std::string precompiler;  ///< The C++ compiler's name and version. Empty if precompiled headers are not used.

  Strings precompiler_flags;  ///< Added when a precompiled header is built or used. They do not change the objects.
  Strings linkers;
  CompileHosts hosts;

  std::vector<Decision> explained;
};

/// Throws InputError if a requested speed-up is not available.
Speedups choose_speedups(const SpeedRequest& request, const BuildPlace& place, const BuildVariables& variables,
                         const Facts& facts);

}  // namespace torchmake
