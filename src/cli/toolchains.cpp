#include <fmt/core.h>

#include <iostream>

#include "cli/command.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "host/machine/machine.hpp"
#include "supply/toolchain/installer.hpp"
#include "supply/toolchain/store.hpp"
#include "sys/environment.hpp"
#include "sys/terminal.hpp"

namespace torchmake {
namespace {

struct ToolchainOptions {
  Strings fetch;
  Strings remove;
};

/// All the names are checked before anything goes.
Strings remove_named_toolchains(const Strings& typed) {
  const auto present = private_toolchains();
  Strings names;
  for (const auto& word : typed) {
    const auto is_present = [&](const std::string& name) { return contains(present, name, &PrivateToolchain::name); };
    names.push_back(word == "all" || is_present(word) ? word : parse_toolchain_name(word).text());
    if (word != "all" && !is_present(names.back())) throw InputError(fmt::format("{} has not been fetched", word));
  }
  Strings removed;
  for (const auto& toolchain : present) {
    if (std::ranges::count(names, "all") + !contains(names, toolchain.name)) continue;
    remove_toolchain(toolchain);
    removed.push_back(toolchain.name);
  }
  return removed;
}

/// Naming a toolchain is consent to fetch it, but not to download micromamba. Returns the finding that says so.
Findings fetch_named_toolchains(const std::vector<ToolchainName>& names, const CommonOptions& common) {
  if (names.empty()) return {};
  const ProbeRequest request{.python = common.python, .environment = current_environment()};
  Facts machine = probe_system(request);
  machine.fill(probe_python(request));
  for (const auto& name : names) {
    if (fetched_toolchain(name)) continue;
    const Fix offer = toolchain_offer(name, machine, request.environment);
    const bool must_ask =
        !common.yes && CondaInstaller(toolchain_store(), machine, request.environment).needs_download();
    if (must_ask && !ask_yes(printable(offer.text) + "?")) {
      return {{.id = "no-conda",
               .family = "build-tool",
               .summary = "fetching a toolchain needs micromamba, mamba or conda, and none is on PATH",
               .fixes = {offer}}};
    }
    std::cerr << "fetching " << name.title() << '\n';
    fetch_toolchain(name, machine, request.environment);
  }
  return {};
}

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
  if (result.text.empty()) result.text = "none has been fetched\n";
  return result;
}

}  // namespace

Runner define_toolchains(CLI::App& command) {
  const auto options = std::make_shared<ToolchainOptions>();
  command.add_option("--fetch", options->fetch, "Fetch these now: gcc-12, cuda-12.4, cmake-3...")->type_name("NAME");
  command.add_option("--remove", options->remove, "Remove these, or all")->type_name("NAME");
  return [options](const CommonOptions& common) -> Result {
    std::vector<ToolchainName> wanted;
    std::ranges::transform(options->fetch, std::back_inserter(wanted), parse_toolchain_name);
    const Strings removed = remove_named_toolchains(options->remove);
    const Findings refusal = fetch_named_toolchains(wanted, common);
    return refusal.empty() ? list_toolchains(removed) : findings_result(refusal, {});
  };
}

}  // namespace torchmake
