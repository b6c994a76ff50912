// The private toolchains in torchmake's cache. A conda environment cannot be moved, so each is made in place, and
// counts only once its toolchain.json has been written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/finding.hpp"
#include "supply/toolchain/catalogue.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct PrivateToolchain {
  std::string name;     ///< "gcc-12".
  std::string version;  ///< "12.4.0". Empty for one that a kill left incomplete.
  fs::path folder;
};

fs::path toolchain_store();

/// All of them, by name, incomplete ones included.
std::vector<PrivateToolchain> private_toolchains();
std::optional<PrivateToolchain> fetched_toolchain(const ToolchainName& name);
std::uint64_t toolchain_bytes(const PrivateToolchain& toolchain);

/// What fetching it would do. Throws SystemError where it cannot be done.
Fix toolchain_offer(const ToolchainName& name, const Facts& machine, const Variables& environment);
/// Fetches it unless it is there, after waiting for any other fetch. Throws SystemError, and then leaves none of it.
PrivateToolchain fetch_toolchain(const ToolchainName& name, const Facts& machine, const Variables& environment);

/// Throws SystemError while a fetch is under way.
void remove_toolchain(const PrivateToolchain& toolchain);

}  // namespace torchmake
