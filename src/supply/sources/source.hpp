// Sources are kept in the cache, and built there. docs/sources.md describes the folders.
#pragma once

#include <string>

#include "core/model/facts.hpp"
#include "supply/python/pip.hpp"
#include "supply/python/source_spec.hpp"

namespace torchmake {

struct Source {
  fs::path folder;
  std::string version;  ///< Empty for a branch or a commit.
  std::string origin;   ///< An argument of `build` that names the same source.
  std::string reason;   ///< Where it came from, for the user.
  fs::path note;        ///< The file that remembers it.
};

/// The version that was asked for, else the one that goes with the installed torch. Empty if it is left to the index.
std::string wanted_version(const SourceSpec& wanted, const Facts& facts);

/// Fetches a name or a git+ URL. The last one fetched is used if it was fetched `ahead`, if its build is unfinished,
/// or if there is no network.
/// Throws SystemError if there is none, and InputError if it is not known which to fetch.
Source fetch_source(const SourceSpec& wanted, const Pip& pip, const Facts& facts, bool ahead);

/// A build that resumes must find the same source, even if a newer one has come out.
void mark_unfinished(const Source& source, bool is_unfinished);
bool was_fetched_ahead(const SourceSpec& wanted, const Facts& facts);

/// The folder is named by the archive's contents, so that building it again resumes.
fs::path unpack_source(const fs::path& archive);

/// Whether the folder is one of those that this file makes.
bool is_fetched(const fs::path& folder);

}  // namespace torchmake
