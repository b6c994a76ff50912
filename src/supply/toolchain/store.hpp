// The private toolchains, which torchmake fetches into its cache. A conda environment cannot be moved, so each
// toolchain is created in its final folder, and is complete only once its toolchain.json has been written.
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
  std::string version;  ///< "12.4.0". Empty if the fetch was interrupted.
  fs::path folder;
};

fs::path toolchain_store();

/// All private toolchains, sorted by name, including incomplete ones.
std::vector<PrivateToolchain> private_toolchains();
std::optional<PrivateToolchain> fetched_toolchain(const ToolchainName& name);
std::uint64_t toolchain_bytes(const PrivateToolchain& toolchain);

/// Describes the fetch, so that the user can agree to it. Throws SystemError if the fetch is not possible.
Fix toolchain_offer(const ToolchainName& name, const Facts& machine, const Variables& environment);
/// Waits for any other fetch, then fetches the toolchain if it is missing. Cleans up and throws SystemError on failure.
PrivateToolchain fetch_toolchain(const ToolchainName& name, const Facts& machine, const Variables& environment);

/// Throws SystemError while a fetch is under way.
void remove_toolchain(const PrivateToolchain& toolchain);

}  // namespace torchmake
