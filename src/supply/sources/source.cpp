#include "supply/sources/source.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/json.hpp"
#include "host/settings/own_knowledge.hpp"
#include "supply/sources/checksum.hpp"
#include "supply/sources/clone.hpp"
#include "sys/environment.hpp"
#include "sys/git.hpp"
#include "sys/input.hpp"

namespace torchmake {
namespace {

/// Where the archive with this SHA-256 hash is unpacked.
fs::path unpacked_folder(const std::string& hash) {
  constexpr std::size_t k_digits = 32;
  return sources_folder() / hash.substr(hash.find(':') + 1, k_digits);
}

/// An sdist usually holds one folder, with the project in it.
fs::path project_inside(const fs::path& folder) {
  const auto entries = glob(folder, "*");
  return entries.size() == 1 && is_folder(entries.front()) ? entries.front() : folder;
}

/// Uses the package's recipe to turn a name into a tag or branch of a repository, or into a requirement for pip.
SourceSpec resolve_spec(SourceSpec spec, const Facts& facts) {
  if (spec.kind != SourceSpec::Kind::name) return spec;
  const std::string version = version_to_build(spec, facts);
  if (!version.empty()) spec.specifier = "==" + version;
  const Recipe* recipe = recipe_for(spec);
  if (recipe == nullptr || recipe->git.empty()) return spec;
  spec.kind = SourceSpec::Kind::git;
  spec.location = recipe->git;
  spec.ref = fill_in(recipe->tag, recipe_facts(facts, version)).value_or("");
  // For a range with an upper bound, `ref` stays empty, and with_newest_tag chooses among the repository's tags.
  if (!spec.ref.empty() || (!recipe->tag.empty() && RE2::PartialMatch(spec.specifier, "[<~!*]"))) return spec;
  if (recipe->ref.empty()) {
    throw InputError(fmt::format("{0}: name a release, as {1}==VERSION, or a branch, as git+{2}@BRANCH",
                                 recipe->follows_torch() ? fmt::format("it is not known which {} goes with torch {}",
                                                                       spec.name, facts.text("torch.version"))
                                                         : fmt::format("{} has many releases", spec.name),
                                 spec.name, spec.location));
  }
  spec.ref = recipe->ref;
  spec.specifier.clear();
  return spec;
}

/// Two indexes may hold different packages under one name and version, so the key says where the source comes from.
fs::path record_file(const SourceSpec& resolved, const Pip& pip) {
  const std::string place = resolved.kind == SourceSpec::Kind::git
                                ? without_credentials(resolved.location)
                                : fmt::format("{} in {}", resolved.name, pip.index_key());
  const Strings key = concatenated({place, resolved.specifier, resolved.ref, resolved.subdirectory}, resolved.hashes);
  return sources_folder() / "notes" / (text_hash(join(key, "\n")) + ".json");
}

/// Returns null if the record cannot be read or its source folder is gone. The source is then fetched again.
Json read_record(const fs::path& file) {
  Json record = Json::parse(read_file(file).value_or(""), nullptr, false);
  const bool is_valid = record.is_object() && record["format"] == 1 && record["folder"].is_string();
  return is_valid && is_folder(sources_folder() / record.value("folder", "")) ? record : Json();
}

Source recorded_source(const fs::path& file, const Json& record, const std::string& reason) {
  return {real_path(sources_folder() / record.value("folder", "")),
          record.value("version", ""),
          record.value("origin", ""),
          reason,
          file,
          record.value("hash", "")};
}

SourceSpec with_newest_tag(SourceSpec resolved, const Pip& pip, const Facts& facts) {
  const std::string& tag = find_recipe(resolved.name)->tag;
  const auto tag_of = [&](const std::string& version) {
    return fill_in(tag, recipe_facts(facts, version)).value_or("");
  };
  const RE2 pattern(replace_all(RE2::QuoteMeta(tag_of("VERSION")), "VERSION", "(.+)"));
  Strings versions;
  for (const auto& each : remote_tags(resolved.location)) {
    if (std::string version; RE2::FullMatch(each, pattern, &version)) versions.push_back(version);
  }
  const auto version = pip.newest(resolved.specifier, versions);
  if (!version) throw SystemError(fmt::format("{} has no tag for {}", resolved.location, resolved.text));
  resolved.specifier = "==" + *version;
  resolved.ref = tag_of(*version);
  return resolved;
}

Source fetch_repository(const SourceSpec& resolved) {
  const Clone clone = clone_repository(resolved.location, resolved.ref, sources_folder());
  const std::string url = without_credentials(resolved.location);
  const fs::path folder =
      resolved.subdirectory.empty() ? clone.folder : real_path(clone.folder / resolved.subdirectory);
  if (!is_folder(folder) || !is_fetched(folder))
    throw InputError(fmt::format("{} has no folder {}", url, resolved.subdirectory));
  return {.folder = folder,
          .version = resolved.exact_version(),
          .origin = fmt::format("git+{}@{}{}{}", url, clone.commit,
                                resolved.subdirectory.empty() ? "" : "#subdirectory=", resolved.subdirectory),
          .reason = fmt::format("{} of {}", resolved.ref.empty() ? "HEAD" : resolved.ref, url)};
}

Source fetch_sdist(const SourceSpec& resolved, const Pip& pip) {
  static const LazyRE2 k_version = {R"(-v?(\d[^-]*?)\.(?:tar(?:\.\w+)?|t\wz|zip)$)"};
  const std::string version = resolved.exact_version();
  for (const auto& hash : resolved.hashes) {
    if (version.empty() || !hash.starts_with("sha256:") || !is_folder(unpacked_folder(hash))) continue;
    return {.folder = project_inside(unpacked_folder(hash)),
            .version = version,
            .origin = fmt::format("{}=={}", resolved.name, version),
            .reason = "the sdist with that hash, fetched earlier",
            .hash = hash};
  }
  const TemporaryFolder download;
  const fs::path sdist = pip.download_sdist(resolved, download.path());
  Source source{.folder = unpack_source(sdist),
                .origin = resolved.name,
                .reason = fmt::format("{}, through pip", sdist.filename().string()),
                .hash = file_checksum(sdist)};
  if (RE2::PartialMatch(sdist.filename().string(), *k_version, &source.version)) source.origin += "==" + source.version;
  return source;
}

}  // namespace

const Recipe* recipe_for(const SourceSpec& spec) {
  const Recipe* recipe = spec.kind == SourceSpec::Kind::name ? find_recipe(spec.name) : nullptr;
  return recipe != nullptr && !recipe->git.empty() && !spec.hashes.empty() ? nullptr : recipe;
}

std::string version_to_build(const SourceSpec& spec, const Facts& facts) {
  const Recipe* recipe = recipe_for(spec);
  std::string version = spec.exact_version();
  if (recipe == nullptr) return version;
  // pip reads 1.10 as 1.10.0, and tags have all three numbers, except in projects whose recipe has a default `ref`.
  if (!recipe->git.empty() && recipe->ref.empty() && RE2::FullMatch(version, R"(\d+\.\d+)")) version += ".0";
  if (!version.empty() || (!spec.specifier.empty() && recipe->git.empty())) return version;
  return recipe->matching_release(facts).value_or("");
}

Source fetch_source(const SourceSpec& spec, const Pip& pip, const Facts& facts, bool ahead) {
  const SourceSpec resolved = resolve_spec(spec, facts);
  const fs::path file = record_file(resolved, pip);
  const Json record = read_record(file);
  if (!ahead && record.is_object() && (record.value("ahead", false) || record.value("unfinished", false)))
    return recorded_source(file, record, "fetched earlier; --fetch-only looks for a newer version");
  Source source;
  try {
    const bool is_range = resolved.ref.empty() && !resolved.specifier.empty();
    source = resolved.kind != SourceSpec::Kind::git
                 ? fetch_sdist(resolved, pip)
                 : fetch_repository(is_range ? with_newest_tag(resolved, pip, facts) : resolved);
  } catch (const SystemError& error) {
    if (ahead || !record.is_object()) throw SystemError(error.what() + recipe_suggestion(resolved.name));
    return recorded_source(file, record, fmt::format("fetched earlier, and used because {}", error.what()));
  }
  source.folder = real_path(source.folder);
  source.record = file;
  write_file(file, json_document({{"folder", source.folder.lexically_relative(real_path(sources_folder()))},
                                  {"version", source.version},
                                  {"origin", source.origin},
                                  {"hash", source.hash},
                                  {"ahead", ahead}}));
  return source;
}

void mark_unfinished(const Source& source, bool is_unfinished) {
  Json record = source.record.empty() ? Json() : read_record(source.record);
  if (!record.is_object()) return;
  record["unfinished"] = is_unfinished;
  write_file(source.record, record.dump(2));
}

bool was_fetched_ahead(const SourceSpec& spec, const Pip& pip, const Facts& facts) {
  const Json record = read_record(record_file(resolve_spec(spec, facts), pip));
  return record.is_object() && record.value("ahead", false);
}

Source editable_source(const SourceSpec& spec, const Source& fetched, const Facts& facts) {
  const Git git(fetched.folder);
  const auto top = git.query({"rev-parse", "--show-toplevel"});
  const auto commit = git.query({"rev-parse", "HEAD"});
  if (!top || !commit) throw SystemError(top ? commit.error() : top.error());
  // See the option --src of `pip install`.
  const fs::path prefix = facts.text("python.prefix");
  const fs::path parent = variable(current_environment(), "PIP_SRC")
                              .value_or(is_file(prefix / "pyvenv.cfg") ? prefix / "src" : fs::path("src"));
  const std::string name = spec.name.empty() ? repository_name(spec.location) : spec.name;
  const fs::path checkout = real_path(parent) / name;
  copy_for_editing({*top, *commit}, checkout);
  const fs::path folder = real_path(checkout / spec.subdirectory);
  return {.folder = folder,
          .version = fetched.version,
          .origin = folder,
          .reason = "an editable checkout of " + fetched.reason};
}

fs::path unpack_source(const fs::path& archive) {
  const fs::path folder = unpacked_folder(file_checksum(archive));
  if (!is_folder(folder)) {
    std::error_code error;
    fs::create_directories(folder.parent_path(), error);
    const TemporaryFolder draft(folder.parent_path());
    unpack_archive(archive, draft.path());
    write_manifest(draft.path(), folder);
    fs::rename(draft.path(), folder, error);  // Fails only if another build unpacked the same archive first.
  }
  return project_inside(folder);
}

}  // namespace torchmake
