#pragma once

#include "core/knowledge/problem.hpp"
#include "core/knowledge/recipe.hpp"

namespace torchmake {

// Users can add recipes and problems of their own to the built-in ones, without rebuilding torchmake.

/// The recipes of the file that TORCHMAKE_RECIPES names, then the built-in ones. Throws InputError.
const Recipes& recipes();

/// The first recipe with this name or alias, in any spelling, or null.
const Recipe* find_recipe(std::string_view name);

/// ". Did you mean flash-attn?" for a name that looks like a misspelling of a recipe's. Else empty.
std::string recipe_suggestion(std::string_view name);

/// The built-in problems and those in the folders' .toml files, which replace any with the same id. Throws InputError.
Problems load_problems(const Strings& folders, Examples examples);

}  // namespace torchmake
