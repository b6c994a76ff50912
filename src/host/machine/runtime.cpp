#include "core/knowledge/processor.hpp"
#include "host/binary/loader.hpp"
#include "host/machine/probes.hpp"

namespace torchmake {

Facts probe_cpu_and_libstdcxx(const ProbeRequest& request, const Facts& python) {
  Facts facts;
  const fs::path cpuinfo = request.root / "proc/cpuinfo";
  const Strings flags = split(match_in_file(cpuinfo, R"(^(?:flags|Features)\s*: (.*))"), " ");
  facts.set("cpu.features", join(compiler_features(flags), " "), cpuinfo.string());

  const Loader::Library library = Loader(python, request.environment).find("libstdc++.so.6");
  if (!library) return facts;
  // The library defines a symbol version for each release, such as GLIBCXX_3.4.30. The fact is the highest of each
  // kind.
  std::map<std::string, Version> highest;
  for (const auto& name : library->versions_defined) {
    const Strings parts = split(lower_case(name), "_");
    const auto version = parts.size() == 2 ? Version::parse(parts[1]) : std::nullopt;
    if (version && version->parts > highest[parts[0]].parts) highest[parts[0]] = *version;
  }
  for (const std::string kind : {"glibcxx", "cxxabi"})
    facts.set("libstdcxx." + kind, highest[kind].text(), library->path.lexically_normal().string());
  return facts;
}

}  // namespace torchmake
