// ccache gets the stock command, and calls the launcher back on a miss (through prefix_command). So ccache never sees a
// precompiled header, which would prevent hits, and a hit waits neither for memory nor for a header to be built.
//
// ccache finds a file's headers by preprocessing it, but `nvcc -E` runs the pass for one GPU architecture only. After
// an edit to code for the host or for another architecture, ccache would return a stale object. nvcc's dependency file
// lists the headers of every pass, so nvcc compiles are cached by that file (depend mode) or not at all.
#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "engine/command/compile_command.hpp"

namespace torchmake {

struct CacheRequest {
  fs::path root;            ///< Paths below it are made relative, to share hits between checkouts. May be empty.
  bool will_debug = false;  ///< Debugging information has to name this checkout.
  std::string url;
  fs::path state;  ///< A folder for small files.
};

/// Inputs of a compile that a cache cannot see. They are written to a file, which the cache is told to hash too.
struct HiddenInputs {
  fs::path folder;
  std::string compilers;  ///< The compilers' versions, which a wrapper script would hide.
  std::string nvcc;
  std::string machine;  ///< What -march=native means here. Only ccache 4.12 and later check that themselves.

  /// Throws SystemError.
  fs::path file_for(const Strings& command) const;
};

/// A compile as it is sent through a cache.
struct CachedCall {
  Strings command;
  Variables variables;
};

/// The program that compiles go through: ccache, sccache or a launcher that the user set.
struct CompilerCache {
  enum class Kind : std::uint8_t { custom, ccache, sccache };

  Kind kind = Kind::custom;  ///< A custom launcher gets every compile unchanged, and its failure is final.
  Strings command;           ///< Empty for none.
  Variables environment;     ///< Set for this run only.
  HiddenInputs hidden;
  bool calls_back = false;
  bool may_use_depend_mode = false;
  bool sees_nvcc_passes = false;
  std::string reason;

  /// Whether the cache is sure to return the right object. `compile` is the result of parse_compile for `stock`.
  bool can_cache(const Strings& stock, const std::optional<CompileCommand>& compile) const;

  /// Throws SystemError.
  CachedCall call_for(const Strings& stock, const std::optional<CompileCommand>& compile) const;
};

/// Chooses ccache, else sccache, else no cache. Never overrides a setting that the user made. Throws InputError if
/// `request.url` cannot be used.
CompilerCache choose_cache(const CacheRequest& request, const Facts& facts, const Variables& environment);

/// The variables from which nvcc takes flags, as "NAME=value" or else "none". They are in no command, so neither Ninja
/// nor a cache sees them change.
std::string nvcc_variables(const Variables& environment);

/// Removes this checkout's path from a dependency file that is about to be cached, or else another checkout would
/// depend on the wrong files. ccache does that itself, except for a path with a space. Throws SystemError.
void make_dependencies_relative(const CompileCommand& compile, const fs::path& root);

/// How often the cache has had to drop results to stay within its size; 0 if that is not known.
long long cache_cleanups(const CompilerCache& cache);

}  // namespace torchmake
