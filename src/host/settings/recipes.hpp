// What is special about building a well-known project. docs/recipes.md gives each key's meaning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/knowledge/rows.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

using Recipe = Row;

/// Throws InputError for a key that recipes do not have, or a recipe without a name.
Rows read_recipes(const TextFile& file);

/// Those of the file that TORCHMAKE_RECIPES names, then the built-in ones.
const Rows& recipes();

/// The first with this name or alias, in any spelling, or null.
const Recipe* find_recipe(std::string_view name);

/// ". Did you mean flash-attn?", to end a message about a name that is a slip away from a recipe's. Else empty.
std::string recipe_suggestion(std::string_view name);

/// Whether it is torch, or a package that torch brings and that would be wrong for any other torch.
bool comes_with_torch(const std::string& name);

/// The packages that a setup.py with this text needs.
Strings script_needs(const std::string& script);

/// A package's name as indexes compare it: "Flash_Attn" is "flash-attn".
std::string canonical_name(std::string_view name);

/// The facts, and those that only a recipe's texts name, such as {torch.tag}.
Facts recipe_facts(Facts facts, const std::string& version = "");

/// The release that goes with the installed torch, where the recipe knows one.
std::optional<std::string> matching_release(const Recipe& recipe, const Facts& facts);

/// Whether each of the project's releases is made for one torch.
inline bool follows_torch(const Recipe& recipe) { return recipe.has("version") || !recipe.table("releases").empty(); }

}  // namespace torchmake
