// A requirements.txt, or conda's environment.yml with the pip list inside it.
#pragma once

#include <vector>

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "supply/python/source_spec.hpp"

namespace torchmake {

struct Requirement {
  SourceSpec wanted;
  std::string file;
  std::size_t line = 0;
  bool is_conda = false;  ///< Only `text`, `name` and `specifier` are set, and the name is conda's.
};

struct Requirements {
  std::vector<Requirement> entries;
  std::vector<Requirement> constraints;  ///< The lines of the files that `-c` names.
  /// --index-url and its like: `name` is the option, spelt in full, and `location` its value.
  std::vector<Requirement> indexes;
  std::vector<Requirement> ignored;  ///< Likewise, the first use of each option that is not followed.

  Strings index_options() const;
};

/// Follows `-r` and `-c` lines. Throws InputError, naming the line, for what is no requirement.
Requirements read_requirements(const Strings& files);

/// Warns where the file pins a torch or a CUDA whose official build cannot serve the GPUs, and names the nearest that
/// can. Notes where the installed torch, which is what everything is built against, is another than the pinned one.
Findings judge_pins(const Requirements& requirements, const Archs& gpus, const Facts& machine);

}  // namespace torchmake
