#pragma once

#include <optional>
#include <string>

#include "core/model/text.hpp"
#include "sys/files.hpp"
#include "sys/secrets.hpp"

namespace torchmake {

/// Something to build, as a user or a requirements file names it.
struct SourceSpec {
  enum class Kind { local, name, git, url };

  Kind kind = Kind::local;
  std::string text;       ///< As it was written.
  std::string name;       ///< Canonical. Empty if only a path or URL was given.
  std::string specifier;  ///< "==1.2" or ">=1,<2".
  std::string extras;     ///< "dev,test".
  std::string location;   ///< A path, or a URL without "git+", its ref and its fragment.
  std::string ref;
  std::string subdirectory;
  std::string marker;  ///< What follows the ";".
  bool editable = false;
  Strings hashes;  ///< "sha256:DIGEST". If there are any, the file must have one of them.

  /// The version that an "==" specifier names, without a suffix such as "+cu118". Empty for other specifiers.
  std::string exact_version() const;
  /// "[dev,test]", or empty.
  std::string extras_suffix() const { return extras.empty() ? "" : "[" + extras + "]"; }
  /// For the user: the text without a URL's password.
  std::string shown() const;
};

/// Parses a requirement without options. Paths are relative to `folder`. Unset if the line is not a requirement.
std::optional<SourceSpec> parse_requirement(std::string_view line, const fs::path& folder);

/// The canonical name of the package that a line asks for. Empty if the line has only a path or URL.
std::string required_name(const std::string& requirement);
bool is_local_requirement(const std::string& requirement);

/// Parses an argument of `build`. An existing path wins over a package of the same name. Throws InputError.
SourceSpec source_from_argument(const std::string& text);

/// A folder in the current folder of which `name` may be a misspelling. Empty if there is none.
std::string similar_local_name(const std::string& name);

}  // namespace torchmake
