#include "core/model/binary.hpp"

#include "core/model/version.hpp"

namespace torchmake {
namespace {

void unite(Archs& archs, const Archs& more) {
  for (const Arch& arch : more) {
    const auto place = std::ranges::lower_bound(archs, arch);
    if (place == archs.end() || *place != arch) archs.insert(place, arch);
  }
}

}  // namespace

void Binary::need(const std::string& what, const std::string& version) {
  // Compare the parts directly: Version treats 3.4.30 as equal to 3.4, but here 3.4.30 must be newer.
  const auto parts = [](const std::string& text) { return Version::parse(text).value_or(Version{}).parts; };
  std::string& known = needs[what];
  if (parts(version) >= parts(known)) known = version;
}

void Binary::absorb(const Binary& part) {
  unite(cubin, part.cubin);
  unite(ptx, part.ptx);
  unite(lto, part.lto);
  for (const auto& [code, count] : part.fatbins) fatbins[code] += count;
  for (const auto& [what, version] : part.needs) need(what, version);
  for (const auto& library : part.libraries) add_once(libraries, library);
  for (const auto set : {&Binary::processors, &Binary::string_abis, &Binary::compilers, &Binary::linker_features}) {
    (this->*set).insert((part.*set).begin(), (part.*set).end());
  }
}

}  // namespace torchmake
