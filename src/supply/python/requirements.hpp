// A requirements.txt, or conda's environment.yml with the pip list inside it.
#pragma once

#include <vector>

#include "supply/python/source_spec.hpp"

namespace torchmake {

struct Requirement {
  Wanted wanted;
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

}  // namespace torchmake
