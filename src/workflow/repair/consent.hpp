// Which variables may a repair change? torchmake's own choices unasked, and the user's after a yes. No answer drops
// CUDA, or an architecture or a feature that was asked for: that takes a new command from the user.
#pragma once

#include "core/model/arch.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// In rising order.
enum class Consent { not_needed, needed, never };

/// What the user wants of a build.
struct Wishes {
  Variables asked;  ///< The flags, the environment and the last build's options.
  Archs archs;      ///< Those being built for, named or found.
};

/// `changes` are as in Repair::set. `is_forced` says that this GPU cannot have the part that they turn off.
Consent consent_for(const Variables& changes, const Wishes& wishes, bool is_forced);

/// A fix's variables as in Repair::set, where a search path or a list of flags keeps what it `held`.
Variables variable_changes(const Fix& fix, const Variables& held);

}  // namespace torchmake
