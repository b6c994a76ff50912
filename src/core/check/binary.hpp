#pragma once

#include <optional>
#include <string>

#include "core/model/binary.hpp"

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

}  // namespace torchmake
