#pragma once

#include "host/settings/settings_file.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The settings for work on `folder`: those of the files in it and above it in its repository, likewise of the current
/// folder, then the user's and the site's. Throws InputError.
Settings load_settings(const fs::path& folder, const Variables& environment);

/// The same, for a command that must run nothing of a checkout's. Of the variables in a checkout's file it keeps
/// switches, numbers, and compilers and toolkits that lie elsewhere. The names of the others are added to `ignored`.
Settings load_inert_settings(const fs::path& folder, const Variables& environment, Strings& ignored);

/// The environment, with the variables of the settings that it lacks.
Variables with_settings(Variables environment, const Options& settings);

}  // namespace torchmake
