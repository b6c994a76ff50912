#pragma once

#include "engine/rehearse/waves.hpp"

namespace torchmake {

/// Compiles an empty file with each set of flags, and returns a real step of each set that failed. Throws
/// RehearsedFault at once where that step's own command fails with the same words.
StepIds try_flag_sets(Waves& waves, const std::vector<StepIds>& sets);

/// The compiler and flags of a step, applied to a file of this text in the scratch folder. The result goes to
/// `output` there.
CompileCommand with_trial_source(const Waves& waves, std::size_t step, std::string_view text,
                                 const std::string& output);

}  // namespace torchmake
