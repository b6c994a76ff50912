#include "host/settings/recipes.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/name_set.hpp"
#include "core/knowledge/problem.hpp"
#include "core/knowledge/tables.hpp"
#include "core/model/arch.hpp"
#include "core/model/error.hpp"
#include "core/model/spelling.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_recipes_file = "data/recipes/projects.toml";

/// torchvision and torchaudio have a patch release for each of torch's, though not always with the same number.
void add_companion_releases(Facts& facts, const Version& torch) {
  const Row* row = release_row(tables().torch, torch.text());
  if (row == nullptr) return;
  const auto latest = Version::parse(row->text("latest"));
  if (const auto vision = Version::parse(row->text("vision_latest")); vision && latest) {
    const int patch = std::max(vision->part(2) + torch.part(2) - latest->part(2), 0);
    facts.set("torch.vision_exact", fmt::format("{}.{}", vision->text(2), patch), "");
  }
  if (const auto audio = Version::parse(row->text("audio"))) {
    const int patch = audio->part(1) == torch.part(1) ? torch.part(2) : 0;
    facts.set("torch.audio_exact", fmt::format("{}.{}", audio->text(2), patch), "");
  }
}

}  // namespace

Rows read_recipes(const TextFile& file) {
  static const LazyRE2 k_key = {R"(name|aliases|source|note|git|tag|ref|version|pure_from|gpu_only|needs|switches|)"
                                R"(wheel\.(publisher|url|index|links)|releases\.[\d.]+|)"
                                R"((stamp|(set|defaults)(_for_cuda|_for_cpu)?)\.\w+)"};
  Rows rows = read_rows(file, "recipe");
  if (rows.empty()) throw InputError(fmt::format("{} has no [[recipe]]", file.path));
  for (const auto& row : rows) {
    const auto refuse = [&](std::string_view why) {
      throw InputError(fmt::format("{}: the recipe for {} {}", file.path, row.text("name"), why));
    };
    if (!row.has("name")) throw InputError(fmt::format("{}: a recipe has no name", file.path));
    for (const auto& [key, value] : row.values) {
      if (!RE2::FullMatch(key, *k_key)) refuse(fmt::format("has the unknown key '{}'", key));
    }
    if (!RE2::FullMatch(row.text("gpu_only"), "true|false|")) refuse("must have true or false for gpu_only");
    if (!row.table("wheel").empty() && !row.has("wheel.publisher")) refuse("must name its wheel's publisher");
    if (!RE2(join(row.list("switches"), "|"), RE2::Quiet).ok()) refuse("has a switch that is no pattern");
  }
  return rows;
}

const Rows& recipes() {
  static const Rows k_recipes = [] {
    Rows all;
    if (const auto path = variable(current_environment(), "TORCHMAKE_RECIPES")) {
      const auto text = read_file(*path);
      if (!text) throw InputError(fmt::format("cannot read {}, which TORCHMAKE_RECIPES names", *path));
      all = read_recipes({*path, *text});
    }

    const Rows builtin = read_recipes({k_recipes_file, embedded_text(k_recipes_file)});
    append(all, builtin);
    return all;
  }();
  return k_recipes;
}

const Recipe* find_recipe(std::string_view name) {
  const auto is_it = [wanted = canonical_name(name)](const std::string& each) {
    return canonical_name(each) == wanted;
  };
  for (const auto& recipe : recipes()) {
    if (is_it(recipe.text("name")) || std::ranges::any_of(recipe.list("aliases"), is_it)) return &recipe;
  }
  return nullptr;
}

std::string recipe_suggestion(std::string_view name) {
  Strings names;
  for (const auto& recipe : recipes()) {
    names.push_back(recipe.text("name"));
    append(names, recipe.list("aliases"));
  }
  const auto meant = find_recipe(name) == nullptr ? likely_meant(name, names) : std::nullopt;
  return meant ? fmt::format(". Did you mean {}?", find_recipe(*meant)->text("name")) : "";
}

bool comes_with_torch(const std::string& name) {
  static const NameSet k_names(k_recipes_file, "with_torch");
  return k_names.contains(name);
}

Strings script_needs(const std::string& script) {
  Strings needs;
  for (const auto& row : embedded_rows(k_recipes_file, "script")) {
    if (RE2::PartialMatch(script, "(?m)" + row.text("match"))) append(needs, row.list("needs"));
  }
  return needs;
}

std::string canonical_name(std::string_view name) { return join(split(lower_case(name), "-_."), "-"); }

Facts recipe_facts(Facts facts, const std::string& version) {
  static const LazyRE2 k_official = {R"([\d.]+\+(cpu|cu\d+|rocm[\d.]+))"};
  facts.set("project.version", version, "");
  if (const auto torch = facts.version("torch.version")) {
    facts.set("torch.release", torch->text(2), "");
    add_companion_releases(facts, *torch);
  }
  if (std::string tag; RE2::FullMatch(facts.text("torch.version"), *k_official, &tag)) facts.set("torch.tag", tag, "");
  if (const auto cuda = facts.version("torch.cuda")) facts.set("torch.cuda_major", cuda->text(1), "");
  if (facts.has("torch.abi")) facts.set("torch.abi_word", facts.is("torch.abi", "1") ? "TRUE" : "FALSE", "");
  if (const auto python = facts.version("python.version"))
    facts.set("python.tag", fmt::format("cp{}{}", python->part(0), python->part(1)), "");
  if (const auto archs = parse_archs(facts.text("build.archs")))
    facts.set("build.family_codes", family_codes(*archs), "");
  return facts;
}

std::optional<std::string> matching_release(const Recipe& recipe, const Facts& facts) {
  const auto torch = facts.version("torch.version");
  if (!torch) return std::nullopt;
  const Variables releases = recipe.table("releases");
  for (const auto& key : {torch->text(3), torch->text(2)}) {
    if (auto release = variable(releases, key)) return release;
  }
  return recipe.has("version") ? fill_in(recipe.text("version"), recipe_facts(facts)) : std::nullopt;
}

}  // namespace torchmake
