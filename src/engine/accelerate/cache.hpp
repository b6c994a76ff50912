// ccache gets the stock command, and calls the launcher back on a miss (through prefix_command). So ccache never sees a
// precompiled header, which would prevent hits, and a hit waits neither for memory nor for a header to be built.
//
// ccache finds a file's headers by preprocessing it, but `nvcc -E` runs the pass for one GPU architecture only. After
// an edit to code for the host or for another architecture, ccache would return a stale object. nvcc's dependency file
// lists the headers of every pass, so nvcc compiles are cached by that file (depend mode) or not at all.
//
// In depend mode, ccache compares only the headers that were read last time, so it misses a new header that hides one
// of them (see "The direct mode" in its manual). So the launcher adds a seal to the dependency file that ccache stores:
// a hash of the alternatives to those headers. A hit counts only if its seal is right for this checkout. A compile that
// cannot be sealed is looked up by its preprocessed text, under its own paths.
#pragma once

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "engine/inputs/compile_inputs.hpp"
#include "engine/inputs/file_index.hpp"

namespace torchmake {

struct CacheRequest {
  fs::path root;         ///< Paths below it are made relative, to share hits between checkouts. May be empty.
  bool develop = false;  ///< Debugging information has to name this checkout.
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
  fs::path file_for(const Command& stock) const;
};

/// A compile as it is sent through a cache.
struct CachedCall {
  Strings command;
  Variables variables;
  bool is_sealed = false;
};

/// The program that compiles go through: ccache, sccache or a launcher that the user set.
struct CompilerCache {
  enum class Kind : std::uint8_t { custom, ccache, sccache };

  Kind kind = Kind::custom;  ///< A custom launcher gets every compile unchanged, and its failure is final.
  Strings command;           ///< Empty for none.
  Variables environment;     ///< Set for this run only.
  HiddenInputs hidden;
  Variables sharing;  ///< The settings that let checkouts share results. Only a sealed compile gets them.
  bool calls_back = false;
  bool may_use_depend_mode = false;
  bool sees_nvcc_passes = false;
  std::string reason;

  /// Whether the cache is sure to return the right object. `compile` is the result of parse_compile for `stock`.
  bool can_cache(const Strings& stock, const std::optional<CompileCommand>& compile) const;

  /// Throws SystemError.
  CachedCall call_for(const Command& stock, const std::optional<CompileCommand>& compile) const;
};

/// Chooses ccache, else sccache, else no cache. Never overrides a setting that the user made. Throws InputError if
/// `request.url` cannot be used.
CompilerCache choose_cache(const CacheRequest& request, const Facts& facts, const Variables& environment);

/// The variables from which nvcc takes flags, as "NAME=value" or else "none". They are in no command, so neither Ninja
/// nor a cache sees them change.
std::string nvcc_variables(const Variables& environment);

/// Whether ccache made this call of the compiler for a compile that is to be sealed.
bool wants_seal(const Command& miss);

/// The flags that keep this checkout's path out of the debugging information of such a compile.
Strings relative_debug_flags(const Command& miss, const fs::path& root);

/// Prepares the dependency file of a finished compile for ccache. It adds the seal, and removes this checkout's path,
/// which ccache does not do for a path with a space. An object that names this checkout is sealed for this checkout
/// alone. Throws SystemError.
void seal_dependencies(const CompileInputs& inputs, const Fingerprint& print, const fs::path& root);

/// Whether the dependency file that ccache supplied has the right seal.
bool has_right_seal(const CompileInputs& inputs, const Fingerprint& print, const fs::path& root);

/// Removes the seal, which the build tool must not see. Throws SystemError.
void remove_seal(const CompileInputs& inputs);

/// How often the cache has had to drop results to stay within its size; 0 if that is not known.
long long cache_cleanups(const CompilerCache& cache);

}  // namespace torchmake
