#include "workflow/verify/contents.hpp"

#include "core/check/binary.hpp"
#include "core/model/error.hpp"
#include "host/binary/binary.hpp"

namespace torchmake {

Contents contents_of(const Strings& files) {
  Contents contents;
  for (const auto& file : files) {
    try {
      contents.all.absorb(read_binary(file));
    } catch (const InputError& error) {
      contents.faults.emplace_back(error.what());
    }
  }
  return contents;
}

Archs held_archs(const Binary& binary) {
  Archs held = binary.cubin;
  for (const auto& code : binary.ptx) held.push_back({code.major, code.minor, code.suffix, true});
  return parse_archs(arch_list(held)).value_or(held);
}

Archs unserved_gpus(const Binary& binary, Archs gpus) {
  std::erase_if(gpus, [&](const Arch& gpu) { return judge_binary(binary, gpu).runs != Runs::never; });
  return gpus;
}

}  // namespace torchmake
