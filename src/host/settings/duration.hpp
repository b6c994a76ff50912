#pragma once

#include <optional>
#include <string_view>

namespace torchmake {

inline constexpr const char* k_duration_forms = "90s, 45m, 1h30m or, as in Slurm, MINUTES, M:S, H:M:S or D-H:M:S";

/// The seconds that one of those forms stands for.
std::optional<long long> parse_duration(std::string_view text);

}  // namespace torchmake
