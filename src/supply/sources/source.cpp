#include "supply/sources/source.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/json.hpp"
#include "host/settings/own_knowledge.hpp"
#include "supply/sources/clone.hpp"
#include "sys/environment.hpp"
#include "sys/files.hpp"
#include "sys/input.hpp"

namespace torchmake {
namespace {

fs::path sources_folder() { return cache_folder() / "sources"; }

/// Uses the package's recipe to turn a name into a tag or branch of a repository, or into a requirement for pip.
SourceSpec located(SourceSpec wanted, const Facts& facts) {
  if (wanted.kind != SourceSpec::Kind::name) return wanted;
  const std::string version = wanted_version(wanted, facts);
  if (!version.empty()) wanted.specifier = "==" + version;
  const Recipe* recipe = find_recipe(wanted.name);
  if (recipe == nullptr || recipe->git.empty()) return wanted;
  wanted.kind = SourceSpec::Kind::git;
  wanted.location = recipe->git;
  wanted.ref = fill_in(recipe->tag, recipe_facts(facts, version)).value_or("");
  // For a range with an upper bound, `ref` stays empty, and with_newest_tag chooses among the repository's tags.
  if (!wanted.ref.empty() || (!recipe->tag.empty() && RE2::PartialMatch(wanted.specifier, "[<~!*]"))) return wanted;
  if (recipe->ref.empty()) {
    throw InputError(fmt::format("{0}: name a release, as {1}==VERSION, or a branch, as git+{2}@BRANCH",
                                 recipe->follows_torch() ? fmt::format("it is not known which {} goes with torch {}",
                                                                       wanted.name, facts.text("torch.version"))
                                                         : fmt::format("{} has many releases", wanted.name),
                                 wanted.name, wanted.location));
  }
  wanted.ref = recipe->ref;
  wanted.specifier.clear();
  return wanted;
}

fs::path note_file(const SourceSpec& place) {
  const Strings key = {place.kind == SourceSpec::Kind::git ? without_credentials(place.location) : place.name,
                       place.specifier, place.ref, place.subdirectory};
  return sources_folder() / "notes" / (text_hash(join(key, "\n")) + ".json");
}

/// Returns null if the record cannot be read or its source folder is gone. The source is then fetched again.
Json read_note(const fs::path& file) {
  Json note = Json::parse(read_file(file).value_or(""), nullptr, false);
  const bool is_whole = note.is_object() && note["format"] == 1 && note["folder"].is_string();
  return is_whole && is_folder(sources_folder() / note.value("folder", "")) ? note : Json();
}

Source noted_source(const fs::path& file, const Json& note, const std::string& reason) {
  return {real_path(sources_folder() / note.value("folder", "")), note.value("version", ""), note.value("origin", ""),
          reason, file};
}

SourceSpec with_newest_tag(SourceSpec place, const Pip& pip, const Facts& facts) {
  const std::string& tag = find_recipe(place.name)->tag;
  const auto tag_of = [&](const std::string& version) {
    return fill_in(tag, recipe_facts(facts, version)).value_or("");
  };
  const RE2 pattern(replace_all(RE2::QuoteMeta(tag_of("VERSION")), "VERSION", "(.+)"));
  Strings versions;
  for (const auto& each : remote_tags(place.location)) {
    if (std::string version; RE2::FullMatch(each, pattern, &version)) versions.push_back(version);
  }
  const auto version = pip.newest(place.specifier, versions);
  if (!version)
    throw SystemError(fmt::format("{} has no tag for {}", without_credentials(place.location), place.shown()));
  place.specifier = "==" + *version;
  place.ref = tag_of(*version);
  return place;
}

Source fetch_repository(const SourceSpec& place) {
  const Clone clone = clone_repository(place.location, place.ref, sources_folder());
  const std::string url = without_credentials(place.location);
  const fs::path folder = place.subdirectory.empty() ? clone.folder : real_path(clone.folder / place.subdirectory);
  if (!is_folder(folder) || !is_fetched(folder))
    throw InputError(fmt::format("{} has no folder {}", url, place.subdirectory));
  return {.folder = folder,
          .version = place.exact_version(),
          .origin = fmt::format("git+{}@{}{}{}", url, clone.commit,
                                place.subdirectory.empty() ? "" : "#subdirectory=", place.subdirectory),
          .reason = fmt::format("{} of {}", place.ref.empty() ? "HEAD" : place.ref, url)};
}

Source fetch_sdist(const SourceSpec& place, const Pip& pip) {
  static const LazyRE2 k_version = {R"(-v?(\d[^-]*?)\.(?:tar(?:\.\w+)?|t\wz|zip)$)"};
  const TemporaryFolder download;
  const fs::path sdist = pip.download_sdist(place.name, place.specifier, download.path());
  Source source{.folder = unpack_source(sdist),
                .origin = place.name,
                .reason = fmt::format("{}, through pip", sdist.filename().string())};
  if (RE2::PartialMatch(sdist.filename().string(), *k_version, &source.version)) source.origin += "==" + source.version;
  return source;
}

}  // namespace

std::string wanted_version(const SourceSpec& wanted, const Facts& facts) {
  const Recipe* recipe = wanted.kind == SourceSpec::Kind::name ? find_recipe(wanted.name) : nullptr;
  std::string version = wanted.exact_version();
  if (recipe == nullptr) return version;
  // pip reads 1.10 as 1.10.0, and tags have all three numbers, except in projects whose recipe has a default `ref`.
  if (!recipe->git.empty() && recipe->ref.empty() && RE2::FullMatch(version, R"(\d+\.\d+)")) version += ".0";
  if (!version.empty() || (!wanted.specifier.empty() && recipe->git.empty())) return version;
  return recipe->matching_release(facts).value_or("");
}

Source fetch_source(const SourceSpec& wanted, const Pip& pip, const Facts& facts, bool ahead) {
  const SourceSpec place = located(wanted, facts);
  const fs::path file = note_file(place);
  const Json note = read_note(file);
  if (!ahead && note.is_object() && (note.value("ahead", false) || note.value("unfinished", false)))
    return noted_source(file, note, "fetched earlier; --fetch-only looks for a newer one");
  Source source;
  try {
    const bool is_range = place.ref.empty() && !place.specifier.empty();
    source = place.kind != SourceSpec::Kind::git
                 ? fetch_sdist(place, pip)
                 : fetch_repository(is_range ? with_newest_tag(place, pip, facts) : place);
  } catch (const SystemError& error) {
    if (ahead || !note.is_object()) throw SystemError(error.what() + recipe_suggestion(place.name));
    return noted_source(file, note, fmt::format("fetched earlier, and used because {}", error.what()));
  }
  source.folder = real_path(source.folder);
  source.note = file;
  write_file(file, json_document({{"folder", source.folder.lexically_relative(real_path(sources_folder()))},
                                  {"version", source.version},
                                  {"origin", source.origin},
                                  {"ahead", ahead}}));
  return source;
}

void mark_unfinished(const Source& source, bool is_unfinished) {
  Json note = source.note.empty() ? Json() : read_note(source.note);
  if (!note.is_object()) return;
  note["unfinished"] = is_unfinished;
  write_file(source.note, note.dump(2));
}

bool was_fetched_ahead(const SourceSpec& wanted, const Facts& facts) {
  const Json note = read_note(note_file(located(wanted, facts)));
  return note.is_object() && note.value("ahead", false);
}

fs::path unpack_source(const fs::path& archive) {
  const fs::path folder = sources_folder() / content_hash(archive);
  if (!is_folder(folder)) {
    std::error_code error;
    fs::create_directories(folder.parent_path(), error);
    const TemporaryFolder draft(folder.parent_path());
    unpack_archive(archive, draft.path());
    fs::rename(draft.path(), folder, error);  // Fails only if another build unpacked the same archive first.
  }
  const auto entries = glob(folder, "*");
  return entries.size() == 1 && is_folder(entries.front()) ? entries.front() : folder;
}

bool is_fetched(const fs::path& folder) {
  // The first test avoids sources_folder(), which throws on a machine that has no writable cache folder.
  const std::string path = real_path(folder);
  return contains(path, "/sources/") && path.starts_with((real_path(sources_folder()) / "").string());
}

}  // namespace torchmake
