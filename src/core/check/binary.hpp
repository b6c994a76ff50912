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

/// The oldest GNU linker that accepts the binary. Nothing if the binary uses no feature that old linkers reject.
std::optional<LinkerNeed> oldest_linker(const Binary& binary);

/// The name that the user gave for a compute node: a snapshot's file name, or a GPU's name.
std::string node_name(const Facts& node);

struct RuntimeFit {
  std::string library;  ///< "glibc", "GLIBCXX" or "CXXABI".
  std::string needs;
  std::string has;  ///< Empty when the node's facts do not give the version.
  std::optional<bool> fits;
};

/// Compares the binary with the node, for each of these libraries that the binary needs a version of.
std::vector<RuntimeFit> runtime_fits(const Binary& binary, const Facts& node);

/// Compares the binary with the node's driver. `needs` and `has` are CUDA releases. A cubin runs on any driver for its
/// toolkit's major release, but PTX needs a driver that is as new as the toolkit.
RuntimeFit driver_fit(const Binary& binary, const Version& toolkit, const Facts& node);

}  // namespace torchmake
