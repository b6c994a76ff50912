#pragma once

#include "supply/python/pending_install.hpp"
#include "workflow/configure/config.hpp"

namespace torchmake {

// The questions that come before a Python environment is changed. Each function throws Stop unless the answer is yes.

/// Shows the commands of the finding's first fix, and asks.
void require_consent(Finding finding, Console& console);

/// Adds packages whose installation the user has agreed to. If that would upgrade or downgrade installed packages, it
/// names them, with what they would break, and asks about those too. Under `Mode::wheel` nothing will be installed, so
/// nothing is asked.
void add_agreed_packages(PendingInstall& pending, const Installation& packages, Mode mode, Console& console,
                         Supervisor& supervisor);

/// For a build of a package named torch. No yes is needed if the installed torch came from the same source.
void require_consent_to_replace_torch(const BuildRequest& request, const PythonEnv& python, Console& console);

/// What `build --stale` needs to build the same package again.
Provenance provenance_for(const BuildRequest& request, const BuildConfig& config);

/// Changes the environment, and reports every change but the installation of `package` itself.
void commit_and_report(PendingInstall& pending, const std::string& package, Console& console, Supervisor& supervisor);

}  // namespace torchmake
