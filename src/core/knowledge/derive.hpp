#pragma once

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// Adds the "Derived" facts of docs/facts.md, and the capability of each GPU known by name. Known facts stay.
Facts derive_facts(Facts facts);

/// Adds only the capability of each GPU that is known by name. The other derived facts stay out of a snapshot, so that
/// a later torchmake derives them from its own tables.
Facts with_gpu_capabilities(Facts facts);

/// What recipes call {build.family_codes}: "80;90" for 8.6 and 9.0.
std::string family_codes(const Archs& archs);

}  // namespace torchmake
