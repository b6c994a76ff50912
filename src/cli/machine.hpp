#pragma once

#include <string>

#include "cli/command.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// The observed facts of this machine if `from` is empty, else those of the snapshot or the paste in that file ("-" is
/// standard input). Throws InputError.
Facts machine_facts(const CommonOptions& options, const std::string& from);

}  // namespace torchmake
