#pragma once

#include "core/check/check.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// The command that is asking. It decides what is worth looking at.
enum class Purpose { check, build, run };

struct Foresight {
  Verdict verdict;
  Strings waived;  ///< The findings that were left out at the user's request.
};

/// Finds the problems that a build or a program would meet. It adds the trials and the state of the tree to the facts,
/// and judges them all. `tree` is empty if there is no project, and `environment` is empty if the facts describe
/// another machine. `known` are findings that the caller has made already.
Foresight foresee(Purpose purpose, Facts facts, const Variables& environment, const fs::path& tree,
                  const Strings& waive, const Findings& known = {});

}  // namespace torchmake
