#pragma once

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// Adds the "Derived" facts of docs/facts.md, and the capability of each GPU known by name. Known facts stay.
Facts derive_facts(Facts facts);

/// What recipes call {build.family_codes}: "80;90" for 8.6 and 9.0.
std::string family_codes(const Archs& archs);

}  // namespace torchmake
