// CMake keeps a tree's first answers in its cache. PyTorch's setup.py skips configuration while that file exists, so a
// changed variable is silently ignored; and a feature that cannot be found is silently turned off. Both cost hours.
#pragma once

#include <optional>
#include <string>

#include "workflow/configure/config.hpp"

namespace torchmake {

/// The settings that a configuration depends on, in the form in which they are stored: without passwords.
Variables configuration_settings(const BuildConfig& config);

/// The names of the settings that differ from those of the last configuration that was accepted. If there is none,
/// they are the settings that name a cache entry outright.
Strings changed_settings(const BuildConfig& config, const Record& record);

struct Reconfiguration {
  Strings reasons;     ///< Empty if the tree is configured as wanted, or not at all.
  bool fresh = false;  ///< The cache has to go.
  Variables defines;   ///< Otherwise, what to change in it.
};

/// A tree that the stock command configured is changed in place where possible, since only its cache knows what it
/// was given. `make_program` is the stub that it must call.
Reconfiguration needed_reconfiguration(const BuildConfig& config, const Record& record, const Variables& cache,
                                       const fs::path& make_program);

/// Whether the tree is fully configured, and its compiles do not go through torchmake's launcher.
bool has_other_launcher(const Workspace& tree, const Variables& cache);

/// What was asked for, or what every PyTorch is expected to have, and is not in the configuration. `edits` are the
/// entries that the user set in the cache.
Findings configuration_mismatches(const BuildConfig& config, const Variables& cache, const Variables& edits);

/// "CC was gcc and is clang": an entry for each difference.
Strings differences(const Variables& before, const Variables& after);

}  // namespace torchmake
