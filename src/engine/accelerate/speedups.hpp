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
  fs::path root;   ///< Above the sources and the objects. May be empty.
  fs::path state;  ///< A folder of this run's own.
  bool develop = false;
};

/// How compiles and links are made faster.
struct Speedups {
  BuildPlace place;
  int cores = 1;
  long long memory_mib = 0;
  CompilerCache cache;
  std::string precompiler;  ///< The C++ compiler's kind and version, if it is to be given precompiled headers.

  Strings precompiler_flags;  ///< For the compiles that make or use one. They change no object.
  Strings linkers;
  CompileHosts hosts;

  std::vector<Decision> explained;
};

/// Throws InputError for what cannot be had.
Speedups choose_speedups(const SpeedRequest& request, const BuildPlace& place, const BuildVariables& variables,
                         const Facts& facts);

}  // namespace torchmake
