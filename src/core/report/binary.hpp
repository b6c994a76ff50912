#pragma once

#include <string>
#include <vector>

#include "core/check/binary.hpp"
#include "core/report/json.hpp"

namespace torchmake {

std::string binary_text(const Binary& binary, const std::vector<GpuVerdict>& verdicts);

/// An entry of the "files" array.
Json binary_json(const Binary& binary, const std::vector<GpuVerdict>& verdicts);

}  // namespace torchmake
