// Fetched sources are kept in the cache, and built there. docs/packages.md describes the folders.
#pragma once

#include <string>

#include "core/knowledge/recipe.hpp"
#include "core/model/facts.hpp"
#include "supply/python/pip.hpp"
#include "supply/python/source_spec.hpp"
#include "supply/sources/manifest.hpp"

namespace torchmake {

struct Source {
  fs::path folder;
  std::string version;  ///< Empty for a branch or a commit.
  std::string origin;   ///< An argument of `build` that names the same source.
  std::string reason;   ///< Where it came from, for the user.
  fs::path record;      ///< The file in the cache that records this fetch.
  std::string hash;     ///< Of an sdist from an index.
};

/// The recipe that says where a named package comes from, or null. Hashes are those of files in an index, so for a
/// package with hashes, a recipe that names a repository does not count.
const Recipe* recipe_for(const SourceSpec& spec);

/// The requested version, or else the version that matches the installed torch. Empty if the index is to choose.
std::string version_to_build(const SourceSpec& spec, const Facts& facts);

/// Fetches a package name or a git+ URL. `ahead` is set for --fetch-only. An earlier fetch is reused if it was made
/// with --fetch-only, if its build is unfinished, or if the new fetch fails. Throws SystemError if no source is
/// available, and InputError if it is not known which release to fetch.
Source fetch_source(const SourceSpec& spec, const Pip& pip, const Facts& facts, bool ahead);

/// A build that resumes must find the same source, even if a newer one has come out.
void mark_unfinished(const Source& source, bool is_unfinished);
bool was_fetched_ahead(const SourceSpec& spec, const Pip& pip, const Facts& facts);

/// For `-e git+URL`: a copy of the fetched repository in the folder where pip would keep it. Throws SystemError.
Source editable_source(const SourceSpec& spec, const Source& fetched, const Facts& facts);

/// Unpacks into a folder that is named after the archive's hash, so that a second build of the archive resumes.
fs::path unpack_source(const fs::path& archive);

}  // namespace torchmake
