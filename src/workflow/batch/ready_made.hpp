// What is installed without compiling: a publisher's wheel for this very torch, and packages that hold no torch code.
#pragma once

#include <optional>

#include "supply/python/pip.hpp"
#include "sys/console.hpp"
#include "workflow/batch/batch.hpp"

namespace torchmake {

/// Offers the wheel that the recipe knows for this version and this torch. After a yes it is downloaded, inspected,
/// tried, and only then installed. Nothing comes back if there is none, it is declined, or it does not fit.
std::optional<BatchResult> offer_ready_made(const BuildRequest& request, const SourceSpec& spec,
                                            const std::string& version, const Facts& machine, Console& console);

/// Installs these requirements, or folders, after a yes and with torch held in place. Without one, or if pip fails,
/// the result has a finding of this severity.
BatchResult install_with_pip(const BuildRequest& request, const Strings& requirements, const Pip& pip,
                             const Facts& machine, Console& console, Severity severity);

}  // namespace torchmake
