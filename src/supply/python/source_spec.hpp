#pragma once

#include <optional>
#include <string>

#include "core/model/text.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Something to build, as a user or a requirements file names it.
struct SourceSpec {
  enum class Kind { local, name, git, url };

  Kind kind = Kind::local;
  std::string text;       ///< As it was written.
  std::string name;       ///< Canonical. Empty where only a place was given.
  std::string specifier;  ///< "==1.2" or ">=1,<2".
  std::string extras;     ///< "dev,test", after a name.
  std::string location;   ///< A path, or a URL without "git+", its ref and its fragment.
  std::string ref;
  std::string subdirectory;
  std::string marker;  ///< What follows the ";".
  bool editable = false;

  /// The one version that the specifier allows, less any "+cu118". Else empty.
  std::string exact_version() const;
  /// For the user: the text without a URL's password.
  std::string shown() const;
};

/// A line of pip's, without options. Paths start at `folder`. Nothing if it is no requirement.
std::optional<SourceSpec> parse_requirement(std::string_view line, const fs::path& folder);

/// The canonical name of the package that a line asks for. Empty if the line names only a place.
std::string required_name(const std::string& requirement);
bool is_local_requirement(const std::string& requirement);

/// An argument of `build`. What exists here is meant, and what looks like a path is never a name. Throws InputError.
SourceSpec source_from_argument(const std::string& text);

/// A folder here whose name differs from `name` by a slip of the finger. Else empty.
std::string similar_local_name(const std::string& name);

std::string without_credentials(std::string text);

}  // namespace torchmake
