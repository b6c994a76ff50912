#include "verify/verify.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/machine.hpp"
#include "cli/trials.hpp"
#include "model/error.hpp"
#include "report/text.hpp"
#include "sys/environment.hpp"

namespace torchmake {

std::string trials_text(const std::vector<Trial>& trials) {
  std::string text;
  for (const auto& [name, state, detail] : trials) {
    text +=
        printable(fmt::format("{:<11} {}{}{}", name_of(state), name, detail.empty() ? "" : ": ", detail)).append("\n");
  }
  return text;
}

Json trials_json(const std::vector<Trial>& trials) {
  Json list = Json::array();
  for (const auto& [name, state, detail] : trials)
    list.push_back({{"name", name}, {"state", name_of(state)}, {"detail", detail}});
  return list;
}

Runner define_verify(CLI::App& command) {
  auto names = std::make_shared<Strings>(Strings{"torch"});
  command.add_option("name", *names, "Installed packages (default: torch)");
  return [names](const CommonOptions& common) {
    const Facts facts = machine_facts(common, "");
    if (!facts.has("torch.version")) {
      throw InputError(
          fmt::format("torch is not installed in {}", facts.get("python.path").value_or("any Python in sight")));
    }
    Verification all;
    for (const auto& name : *names) {
      const bool is_torch = lower_case(name) == "torch" || lower_case(name) == "pytorch";
      const auto [trials, findings, files] =
          verify_package({.name = is_torch ? "torch" : name, .environment = current_environment()}, facts);
      all.trials.insert(all.trials.end(), trials.begin(), trials.end());
      all.findings.insert(all.findings.end(), findings.begin(), findings.end());
    }
    Result result = findings_result(all.findings, facts);
    result.text.insert(0, trials_text(all.trials));
    result.json["build"] = {{"verified", result.status == 0}, {"trials", trials_json(all.trials)}};
    return result;
  };
}

}  // namespace torchmake
