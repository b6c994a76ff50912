// A repair may change torchmake's own choices without asking, and the user's variables after a yes. No answer lets it
// drop CUDA, or an architecture or a feature that was asked for. Only a new command from the user can do that.
#pragma once

#include "core/model/arch.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// In rising order.
enum class Consent { not_needed, needed, never };

/// What the user wants of a build.
struct UserIntent {
  Variables asked;  ///< The flags, the environment and the last build's options.
  Archs archs;      ///< Those being built for, named or found.
};

/// `changes` are as in Repair::set. `is_forced` says that this GPU cannot have the part that they turn off.
Consent consent_for(const Variables& changes, const UserIntent& intent, bool is_forced);

/// The action's variables in the form of Repair::set. A search path or a list of flags keeps what it `held`.
Variables variable_changes(const SetVariables& action, const Variables& held);

}  // namespace torchmake
