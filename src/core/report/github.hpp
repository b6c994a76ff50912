// GitHub Actions reads commands from a step's output: "::error file=a.cpp,line=3::text" marks that line in a pull
// request. The syntax is that of src/Runner.Common/ActionCommand.cs in actions/runner.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// Converts `path`, which the file `named_in` mentions, to a path in the repository. Nothing if it has no such file.
using RepositoryPath = std::function<std::optional<std::string>(const std::string& path, const std::string& named_in)>;

/// An annotation for each finding, on the line of source that its evidence names, or else on the evidence itself.
std::string github_annotations(const Findings& findings, const Facts& facts, const RepositoryPath& in_repository);

/// An annotation that belongs to no file.
std::string github_error(std::string_view message);

}  // namespace torchmake
