// What tools print about themselves, whether torchmake ran them or a user pasted the result.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/arch.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

/// Reads facts from a tool's output, as if a user had pasted it. Every compiler's version goes under `cxx.`.
Facts tool_output_facts(std::string_view output);

/// The value to record for an environment variable, with on/off values as 1 or 0. Users post facts in public, so this
/// returns nothing for a variable that may hold a secret or is not known to affect a build.
std::optional<std::string> build_variable(std::string_view name, std::string_view value);

/// The architectures that nvcc's -gencode and -arch flags in `flags` ask for.
Archs gencode_archs(std::string_view flags);

/// The architectures in the output of `nvcc --list-gpu-code` or `nvcc --help`, sorted.
Archs listed_archs(std::string_view output);

/// The linker's path in what `c++ -v -Wl,--version` writes to its error stream; empty if it is not there.
std::string called_linker(std::string_view output);

/// One GPU. Unknown fields are empty.
struct Gpu {
  std::string name;
  std::string capability;
  std::string uuid;
  std::string driver;
  std::string pci;     ///< "10de:11b4".
  std::string target;  ///< AMD's "gfx1100".
};

/// The rows of `nvidia-smi --query-gpu=name,… --format=csv,noheader`.
std::vector<Gpu> queried_gpus(std::string_view output);

}  // namespace torchmake
