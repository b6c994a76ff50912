#include <fmt/format.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "host/machine/machine.hpp"
#include "supply/toolchain/installer.hpp"
#include "sys/console.hpp"
#include "sys/environment.hpp"
#include "workflow/commands.hpp"

namespace torchmake {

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
    if (!contains(names, "all") && !contains(names, toolchain.name)) continue;
    remove_toolchain(toolchain);
    removed.push_back(toolchain.name);
  }
  return removed;
}

Findings fetch_named_toolchains(const std::vector<ToolchainName>& names, const std::string& python, bool yes) {
  if (names.empty()) return {};
  Console console(yes);
  const ProbeRequest request{.python = python, .environment = current_environment()};
  Facts machine = probe_system(request);
  machine.fill(probe_python(request));
  for (const auto& name : names) {
    if (fetched_toolchain(name)) continue;
    const Fix offer = toolchain_offer(name, machine, request.environment);
    const bool must_ask = CondaInstaller(toolchain_store(), machine, request.environment).needs_download();
    if (must_ask && !console.confirm(printable(offer.text) + "?")) {
      Finding refusal = known_finding("no-conda");
      refusal.fixes = {offer};
      return {refusal};
    }
    console.say("fetching", name.title());
    fetch_toolchain(name, machine, request.environment);
  }
  return {};
}

}  // namespace torchmake
