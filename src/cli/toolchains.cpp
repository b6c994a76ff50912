#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/report/text.hpp"
#include "supply/toolchain/store.hpp"

namespace torchmake {
namespace {

struct ToolchainOptions {
  Strings fetch;
  Strings remove;
};

Result list_toolchains(const Strings& removed) {
  Result result{.json = {{"toolchains", Json::array()}, {"removed", removed}}};
  for (const auto& name : removed) result.text += fmt::format("removed {}\n", printable(name));
  for (const auto& toolchain : private_toolchains()) {
    const auto bytes = toolchain_bytes(toolchain);
    const bool complete = !toolchain.version.empty();
    result.text +=
        printable(fmt::format("{:<15} {:<11} {:>5} MiB  {}", toolchain.name,
                              complete ? toolchain.version : "incomplete", bytes >> 20U, toolchain.folder.string())) +
        "\n";
    result.json["toolchains"].push_back({{"name", toolchain.name},
                                         {"version", toolchain.version},
                                         {"complete", complete},
                                         {"path", toolchain.folder.string()},
                                         {"bytes", bytes}});
  }
  if (result.text.empty()) result.text = "no toolchain has been fetched\n";
  return result;
}

}  // namespace

Runner define_toolchains(CLI::App& command) {
  const auto options = std::make_shared<ToolchainOptions>();
  command.add_option("--fetch", options->fetch, "Fetch these toolchains now, such as gcc-12, cuda-12.4 or cmake-3")
      ->type_name("NAME");
  command.add_option("--remove", options->remove, "Remove these toolchains; `all` removes every toolchain")
      ->type_name("NAME");
  return [options](const CommonOptions& common) -> Result {
    std::vector<ToolchainName> wanted;
    std::ranges::transform(options->fetch, std::back_inserter(wanted), parse_toolchain_name);
    const Strings removed = remove_named_toolchains(options->remove);
    const Findings refusal = fetch_named_toolchains(wanted, common.python, common.yes);
    return refusal.empty() ? list_toolchains(removed) : findings_result(refusal, {});
  };
}

}  // namespace torchmake
