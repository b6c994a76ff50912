// What an upgrade of torch broke: `verify` names it, and `build --stale` builds it again.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "host/settings/options.hpp"
#include "workflow/verify/survey.hpp"

namespace torchmake {

/// The package's incompatibility, with what to do about it.
Finding stale_finding(const SurveyedPackage& stale, const CommonOptions& common);

struct StaleBuild {
  std::string name;
  std::string origin;  ///< An argument of `build`.
  bool develop = false;
  /// What its last build was for. These rank below the user's flags, variables and settings.
  Options settings;
};

struct StaleBuilds {
  std::vector<StaleBuild> builds;
  Findings left;  ///< The stale packages that will not be built, and why.
};

/// Asks before one is fetched by its name alone, unless this is a dry run. Throws InputError where there is no torch.
StaleBuilds stale_builds(const CommonOptions& common, bool dry_run);

/// This machine's facts. Throws InputError if its Python has no torch.
Facts facts_with_torch(const CommonOptions& common);

}  // namespace torchmake
