#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/binary.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

enum class Runs { natively, after_ptx_compilation, never, without_gpu_code };

struct GpuVerdict {
  Arch gpu;
  Runs runs = Runs::never;
  std::string reason;
};

/// Whether the binary's GPU code runs on a GPU of this capability.
GpuVerdict judge_binary(const Binary& binary, const Arch& gpu);

struct LinkerNeed {
  std::string binutils;
  std::string reason;
};

/// The oldest GNU linker that accepts the binary; nothing if it uses no feature that old ones are known to refuse.
std::optional<LinkerNeed> oldest_linker(const Binary& binary);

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
