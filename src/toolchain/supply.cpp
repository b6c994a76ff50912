#include "toolchain/supply.hpp"

namespace torchmake {

std::optional<SuppliedTool> find_tool(const ToolChoice&, const Facts&, const Variables&) { return std::nullopt; }

tl::expected<Fix, std::string> offer_tool(const ToolChoice&, const Facts&, const Variables&) {
  return tl::unexpected(std::string());
}

tl::expected<SuppliedTool, std::string> fetch_tool(const ToolChoice&, const Facts&, const Variables&) {
  return tl::unexpected(std::string());
}

}  // namespace torchmake
