#pragma once

#include "workflow/configure/config.hpp"

namespace torchmake {

/// Sets a project's own variables: those of its recipe, and those that keep its script from downloading a wheel.
/// Throws Stop for a project that cannot be built without CUDA, where no architecture is known.
void apply_recipe(const BuildRequest& request, const Record& record, Setup& setup);

}  // namespace torchmake
