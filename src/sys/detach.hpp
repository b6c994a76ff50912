#pragma once

#include <functional>
#include <optional>
#include <string>

namespace torchmake {

using SayReady = std::function<void(const std::string&)>;

/// Runs `work` in a copy of this process that is nobody's child and has no terminal or streams. Returns the short text
/// with which it says that it is ready, or nothing if it ended first. No other thread may be running.
std::optional<std::string> start_detached(const std::function<void(const SayReady&)>& work);

}  // namespace torchmake
