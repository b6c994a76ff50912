// ccache is given the stock command, and calls the launcher back on a miss (its prefix_command). So it never sees a
// precompiled header, which would spoil its hits, and a hit waits neither for memory nor for a header to be made.
#pragma once

#include "model/facts.hpp"
#include "model/finding.hpp"
#include "probe/compile_command.hpp"

namespace torchmake {

/// The stub that ccache calls on a miss. It is found on PATH, since ccache splits this setting at spaces.
inline constexpr const char* k_miss_stub = "torchmake-miss";

struct CacheWish {
  fs::path root;            ///< Paths below it are made relative, so that another checkout hits. May be empty.
  bool will_debug = false;  ///< Debugging information has to name this checkout.
  std::string url;
  fs::path hidden_inputs;  ///< Where the text of hidden_inputs() will be.
};

/// What compiles are sent through.
struct CompilerCache {
  Strings command;        ///< Empty for none.
  Variables environment;  ///< For this run alone.
  bool calls_back = false;
  bool may_trust_dependencies = false;
  std::string reason;

  /// The variables for one compile. ccache need not preprocess a file whose dependency file lists every header.
  Variables environment_for(const CompileCommand& compile) const;
};

/// ccache, else sccache, else none. A setting of the user's is never overridden. Throws InputError if `wish.url` cannot
/// be served.
CompilerCache choose_cache(const CacheWish& wish, const Facts& facts, const Variables& environment);

/// What an object depends on that ccache cannot see, such as the compiler behind a wrapper script.
std::string hidden_inputs(const Facts& facts, const Variables& environment);

/// Keeps this checkout's name out of a dependency file that is about to be cached: another checkout would watch the
/// wrong files. ccache does so itself, but not for a path with a space. Throws SystemError.
void make_dependencies_relative(const CompileCommand& compile, const fs::path& root);

/// How often the cache has had to drop results to stay within its size; 0 if that is not known.
long long cache_cleanups(const CompilerCache& cache);

}  // namespace torchmake
