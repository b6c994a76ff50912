#include "host/machine/machine.hpp"

#include <future>

#include "core/log/tool_output.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// Returns the request with the Python's bin/ first on PATH, as if its environment were activated.
ProbeRequest activated(ProbeRequest request, const Facts& python) {
  const auto prefix = python.get("python.prefix");
  const Strings path = split(variable(request.environment, "PATH").value_or(""), ":");
  if (prefix && !python.is("python.environment", "system") && !contains(path, *prefix + "/bin")) {
    request.environment["PATH"] = *prefix + "/bin:" + variable(request.environment, "PATH").value_or("/usr/bin:/bin");
  }
  return request;
}

}  // namespace

Facts probe_machine(const ProbeRequest& request) {
  auto system = std::async(std::launch::async, [&] { return probe_system(request); });
  auto gpus = std::async(std::launch::async, [&] { return probe_gpus(request); });
  Facts facts = probe_python(request);
  const ProbeRequest inside = activated(request, facts);
  auto tools = std::async(std::launch::async, [&] { return probe_tools(inside); });
  facts.fill(probe_runtime(request, facts));
  facts.fill(probe_toolkits(inside, facts));
  for (const auto& [name, value] : request.environment)
    facts.fill("env." + name, build_variable(name, value).value_or(""), "the environment");
  for (auto* probe : {&system, &gpus, &tools}) facts.fill(probe->get());
  return facts;
}

}  // namespace torchmake
