#pragma once

#include "core/knowledge/problem.hpp"
#include "core/knowledge/recipe.hpp"

namespace torchmake {

// Users can add recipes and problems of their own to the built-in ones, without rebuilding torchmake.

/// The recipes of the file that TORCHMAKE_RECIPES names, then the built-in ones. Throws InputError.
const Recipes& recipes();

/// The first recipe with this name or alias, in any spelling, or null.
const Recipe* find_recipe(std::string_view name);

/// Returns ". Did you mean flash-attn?" if `name` looks like a misspelled recipe name, and "" otherwise.
std::string recipe_suggestion(std::string_view name);

/// The built-in problems, extended by the folders' .toml files. A repeated id replaces a problem. Throws InputError.
Problems load_problems(const Strings& folders, Examples examples);

}  // namespace torchmake
