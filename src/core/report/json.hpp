#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

using Json = nlohmann::ordered_json;

/// The "findings" array. The facts choose the shell and package manager of each fix's commands.
Json findings_json(const Findings& findings, const Facts& facts);
Json facts_json(const Facts& facts);

/// A command's whole output: `fields`, after the format's version.
std::string json_document(const Json& fields);

}  // namespace torchmake
