// Supplies the tool that a fix's `use` names: cxx, nvcc.host, linker, cmake or cuda. In each call, `facts` and
// `environment` are those of the build that needs it.
#pragma once

#include <tl/expected.hpp>

#include <optional>
#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

struct SuppliedTool {
  std::string description;  ///< "GCC 12.2.0 in /usr/bin".
  /// Set over `environment`, these select it. Those that hold a list or flags, such as PATH, keep what it had.
  Variables variables;
};

/// An installed or already fetched tool within the bounds that passes a trial, other than the one in use.
std::optional<SuppliedTool> find_tool(const UseTool& choice, const Facts& facts, const Variables& environment);

/// What fetch_tool would do, as `text` and `run`, to ask consent for. The error says why nothing can be fetched, and
/// what to do instead; it is empty for a tool that is never supplied, such as Python. Uses no network.
tl::expected<Fix, std::string> offer_tool(const UseTool& choice, const Facts& facts, const Variables& environment);

/// Fetches it into torchmake's cache and tries it. This can take minutes, and prints nothing. The error says why not.
tl::expected<SuppliedTool, std::string> fetch_tool(const UseTool& choice, const Facts& facts,
                                                   const Variables& environment);

}  // namespace torchmake
