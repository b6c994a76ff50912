#include "core/knowledge/processor.hpp"
#include "core/model/binary.hpp"
#include "host/binary/loader.hpp"
#include "host/machine/probes.hpp"

namespace torchmake {

Facts probe_runtime(const ProbeRequest& request, const Facts& python) {
  Facts facts;
  const fs::path cpuinfo = request.root / "proc/cpuinfo";
  const Strings flags = split(match_in_file(cpuinfo, R"(^(?:flags|Features)\s*: (.*))"), " ");
  facts.set("cpu.features", join(compiler_features(flags), " "), cpuinfo.string());

  const Loader::Library library = Loader(python, request.environment).find("libstdc++.so.6");
  if (!library) return facts;
  Binary newest;
  for (const auto& name : library->versions_defined) {
    const Strings parts = split(name, "_");
    if (parts.size() == 2 && Version::parse(parts[1])) newest.need(lower_case(parts[0]), parts[1]);
  }
  for (const std::string family : {"glibcxx", "cxxabi"})
    facts.set("libstdcxx." + family, newest.needs[family], library->path.lexically_normal().string());
  return facts;
}

}  // namespace torchmake
