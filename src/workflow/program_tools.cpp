#include "workflow/program_tools.hpp"

#include <fmt/core.h>

#include <set>

#include "core/check/check.hpp"
#include "core/knowledge/derive.hpp"
#include "core/report/commands.hpp"
#include "host/machine/machine.hpp"
#include "host/trials/trials.hpp"
#include "supply/toolchain/supply.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

Findings foresee_for_program(const ProgramSetting& setting) {
  Facts facts = setting.facts;
  facts.fill(run_trials(facts, setting.environment));
  facts.fill(probe_jit({.environment = setting.environment}, facts));
  Findings findings = check_facts(builtin_problems(), facts).findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::note; });
  if (facts.is("env.USE_CUDA", "1") && !facts.has("cuda.home")) {
    findings.insert(findings.begin(), {.id = "no-cuda-toolkit",
                                       .summary = "there is no CUDA toolkit in sight, so no kernel can be compiled",
                                       .fixes = {{.use = ToolChoice{"cuda"}}}});
  }
  return findings;
}

class ProgramSupplier {
 public:
  ProgramSupplier(ProgramSetting& setting, bool yes, Console& console)
      : m_setting(setting), m_yes(yes), m_console(console) {}

  /// Applies the first fix that gives a tool, and says whether there was one.
  bool mend(Findings& findings) {
    for (auto& finding : findings) {
      for (const auto& fix : finding.fixes) {
        if (!fix.use || !m_tried.insert(finding.id + fix.text).second) continue;
        const auto tool = obtain(*fix.use, m_advice[finding.id]);
        if (!tool) continue;
        m_console.say("torchmake", fmt::format("using {}, because {}", tool->description, finding.summary));
        for (const auto& [name, value] : tool->variables) m_setting.environment[name] = value;
        return true;
      }
    }
    return false;
  }

  void warn(const Finding& finding) {
    m_console.say("torchmake", fmt::format("warning[{}]: {}", finding.id, finding.summary));
    if (const auto& advice = m_advice[finding.id]; !advice.empty()) return m_console.say("", advice);
    if (finding.fixes.empty() || finding.fixes.front().text.empty()) return;
    m_console.say("", finding.fixes.front().text);
    for (const auto& command : fix_commands(finding.fixes.front(), m_setting.facts)) m_console.say("", "  " + command);
  }

 private:
  std::optional<SuppliedTool> obtain(const ToolChoice& choice, std::string& advice) {
    const auto& [facts, environment] = m_setting;
    if (auto tool = find_tool(choice, facts, environment)) {
      const Variables own = current_environment();
      const bool overrides = std::ranges::any_of(Strings{"CC", "CXX", "CUDA_HOME"}, [&](const std::string& name) {
        return variable(own, name) && tool->variables.contains(name) && tool->variables[name] != variable(own, name);
      });
      if (m_yes || !overrides) return tool;
      advice = fmt::format("with --yes, {} would take the place of the one that you set", tool->description);
      return std::nullopt;
    }
    const auto offer = offer_tool(choice, facts, environment);
    advice = offer ? "with --yes, torchmake would " + offer->text : offer.error();
    if (!offer || !m_yes) return std::nullopt;
    m_console.say("torchmake", offer->text);
    const auto tool = fetch_tool(choice, facts, environment);
    advice = tool ? "" : tool.error();
    return tool ? std::optional(*tool) : std::nullopt;
  }

  ProgramSetting& m_setting;
  bool m_yes;
  Console& m_console;
  std::set<std::string> m_tried;
  std::map<std::string, std::string> m_advice;  ///< By finding: why it got no tool.
};

}  // namespace

Facts probe_for_program(const std::string& python, const Variables& environment) {
  Facts facts = without_checkout(probe_machine({.python = python, .environment = environment}));
  // torch compiles for the GPUs that it sees, or for those that are named.
  const bool has_target = derive_facts(facts).has("gpu.capability") || variable(environment, "TORCH_CUDA_ARCH_LIST");
  facts.set("env.USE_CUDA", facts.version("torch.cuda") && has_target ? "1" : "0", "torch and the GPUs");
  return facts;
}

ProgramSetting supply_program_tools(const std::string& python, bool yes, Console& console) {
  ProgramSetting setting{.environment = current_environment()};
  ProgramSupplier supplier(setting, yes, console);
  Findings findings;
  do {
    setting.facts = probe_for_program(python, setting.environment);
    if (!setting.facts.has("torch.version")) return setting;
    findings = foresee_for_program(setting);
  } while (supplier.mend(findings));
  for (const auto& finding : findings) supplier.warn(finding);
  // torch looks in fewer places, and must use the toolkit that was judged.
  if (setting.facts.is("env.USE_CUDA", "1") && setting.facts.has("cuda.home")) {
    setting.environment.try_emplace("CUDA_HOME", *setting.facts.get("cuda.home"));
  }
  return setting;
}

}  // namespace torchmake
