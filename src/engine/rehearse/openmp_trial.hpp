// Clang's parallel loops call libomp, and GCC's call libgomp. CMake chooses the library apart from the flag, and a
// shared library may be linked with symbols left open. So a wrong choice builds without a word, and fails at import.
#pragma once

#include "engine/rehearse/link_trials.hpp"

namespace torchmake {

/// Throws RehearsedFault for a library that calls one OpenMP runtime and is linked with another.
void try_openmp(Waves& waves, const std::vector<OutsideLink>& links);

}  // namespace torchmake
