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
  const ProbeRequest with_python_on_path = activated(request, facts);
  auto tools = std::async(std::launch::async, [&] { return probe_tools(with_python_on_path); });
  facts.fill(probe_cpu_and_libstdcxx(request, facts));
  facts.fill(probe_toolkits(with_python_on_path, facts));
  // Only the variables that affect a build have a value here, and an empty value makes no fact.
  for (const auto& [name, value] : request.environment)
    facts.fill("env." + name, build_variable(name, value).value_or(""), "the environment");
  for (auto* probe : {&system, &gpus, &tools}) facts.fill(probe->get());
  return facts;
}

}  // namespace torchmake
