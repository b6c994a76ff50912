// What a batch will build, and what it leaves to pip.
#pragma once

#include "supply/python/pip.hpp"
#include "supply/python/requirements.hpp"
#include "supply/sources/source.hpp"
#include "sys/console.hpp"
#include "workflow/batch/batch.hpp"

namespace torchmake {

/// The GPUs that the results are meant for. Empty if there are none, or CUDA is turned off.
Archs target_gpus(const BuildRequest& request, const Facts& machine);

struct SortedRequirements {
  std::vector<BatchItem> items;    ///< The packages that may compile against torch.
  std::vector<SourceSpec> others;  ///< The packages that do not, and are not installed yet.
  Strings constraints;
  Strings for_conda;  ///< The lines that only conda can install.
};

/// Leaves out torch and what it pins, and whatever a marker excludes, and says so. Throws InputError for lines that
/// contradict each other.
SortedRequirements sort_requirements(const Requirements& requirements, const Pip& pip, const Facts& machine,
                                     Console& console);

/// The argument with which pip installs this package.
std::string pip_argument(const SourceSpec& spec);

/// A source that is on this disk, and ready to build.
struct Job {
  BatchItem item;
  Source source;
  std::string name;
  Strings needs;  ///< The names of the packages that it says it needs.
};

/// Puts each job after those that it needs, and otherwise keeps their order.
std::vector<Job> in_build_order(std::vector<Job> jobs);

}  // namespace torchmake
