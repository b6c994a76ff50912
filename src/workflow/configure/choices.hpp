#pragma once

#include <string>
#include <vector>

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"
#include "host/settings/options.hpp"
#include "workflow/project/project.hpp"

namespace torchmake {

struct Decision {
  std::string topic;
  std::string value;
  std::string reason;
};

/// What torchmake decides for a build, given what was asked.
struct Choices {
  bool cuda = false;
  Archs archs;  ///< Empty for a CPU build, and where the list is left to PyTorch ("Common").
  fs::path toolkit;
  Strings native_flags;  ///< What -march=native is replaced by. Empty where it means this machine.
  Variables variables;   ///< Carry the decisions out.
  std::vector<Decision> explained;
};

/// Decides on CUDA, its architectures, the toolkit and the job count. Throws Stop where what was asked cannot be had.
Choices make_choices(const Project& project, const Options& options, const Facts& facts);

/// The reason to stop a CUDA build for which no GPU is known.
Finding architecture_needed(const std::string& why);

}  // namespace torchmake
