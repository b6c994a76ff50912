// ccache is given the stock command, and calls the launcher back on a miss (its prefix_command). So it never sees a
// precompiled header, which would spoil its hits, and a hit waits neither for memory nor for a header to be made.
//
// A cache is right only about what it hashes. ccache learns a file's headers by preprocessing it, but `nvcc -E` shows
// one GPU's pass alone: an edit to what only the host or another GPU compiles would get the old object. nvcc's
// dependency file lists the headers of every pass, so its compiles are cached by that file, or not at all.
#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {

struct CacheRequest {
  fs::path root;            ///< Paths below it are made relative, so that another checkout hits. May be empty.
  bool will_debug = false;  ///< Debugging information has to name this checkout.
  std::string url;
  fs::path state;  ///< A folder for small files.
};

/// What an object depends on that a cache cannot see. It is given to the cache as one more file to hash.
struct HiddenInputs {
  fs::path folder;
  std::string compilers;  ///< Their versions, which a wrapper script hides.
  std::string nvcc;
  std::string machine;  ///< What -march=native means. ccache asks from 4.12 on, and sccache never.

  /// Throws SystemError.
  fs::path file_for(const Strings& command) const;
};

/// A compile as it is sent through a cache.
struct CachedCall {
  Strings command;
  Variables variables;
};

/// What compiles are sent through.
struct CompilerCache {
  enum class Kind : std::uint8_t { users, ccache, sccache };

  Kind kind = Kind::users;  ///< The user's own launcher gets every compile as it stands, and has the last word on it.
  Strings command;          ///< Empty for none.
  Variables environment;    ///< For this run alone.
  HiddenInputs hidden;
  bool calls_back = false;
  bool may_trust_dependencies = false;
  bool sees_nvcc_passes = false;
  std::string reason;

  /// Whether it is sure to give the right object. `compile` is the command as parse_compile reads it.
  bool takes(const Strings& stock, const std::optional<CompileCommand>& compile) const;

  /// Throws SystemError.
  CachedCall call_for(const Strings& stock, const std::optional<CompileCommand>& compile) const;
};

/// ccache, else sccache, else none. A setting of the user's is never overridden. Throws InputError if `request.url`
/// cannot be served.
CompilerCache choose_cache(const CacheRequest& request, const Facts& facts, const Variables& environment);

/// The variables from which nvcc takes flags, as "NAME=value" or else "none". They are in no command, so neither Ninja
/// nor a cache sees them change.
std::string nvcc_variables(const Variables& environment);

/// Keeps this checkout's name out of a dependency file that is about to be cached: another checkout would watch the
/// wrong files. ccache does so itself, but not for a path with a space. Throws SystemError.
void make_dependencies_relative(const CompileCommand& compile, const fs::path& root);

/// How often the cache has had to drop results to stay within its size; 0 if that is not known.
long long cache_cleanups(const CompilerCache& cache);

}  // namespace torchmake
