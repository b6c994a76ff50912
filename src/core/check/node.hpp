// Whether a binary will load on another machine, by that machine's facts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/binary.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// What the user called it: a snapshot's file, or a GPU.
std::string node_name(const Facts& node);

struct RuntimeFit {
  std::string library;  ///< "glibc", "GLIBCXX" or "CXXABI".
  std::string needs;
  std::string has;  ///< Empty where the node's facts do not tell.
  std::optional<bool> fits;
};

/// One for each of those of which the binary needs a version.
std::vector<RuntimeFit> runtime_fits(const Binary& binary, const Facts& node);

/// The `needs` and `has` are CUDA releases. A cubin runs under any driver of its toolkit's major release, and PTX only
/// under one as new as the toolkit.
RuntimeFit driver_fit(const Binary& binary, const Version& toolkit, const Facts& node);

}  // namespace torchmake
