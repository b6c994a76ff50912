// All that `inspect` reads: fatbins, bare or within ELF files, archives and wheels.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/report/binary.hpp"
#include "host/binary/binary.hpp"
#include "properties.hpp"

namespace torchmake {

void fuzz(std::string_view input) {
  static const int k_file = memfd_create("input", 0);
  require(ftruncate(k_file, 0) == 0 && pwrite(k_file, input.data(), input.size(), 0) == std::ssize(input));
  const Binary binary = read_binary(fmt::format("/proc/self/fd/{}", k_file));

  for (const Archs* archs : {&binary.cubin, &binary.ptx, &binary.lto}) {
    require(std::ranges::adjacent_find(*archs, std::ranges::greater_equal()) == archs->end(), arch_list(*archs));
  }
  for (const auto& [code, count] : binary.fatbins) {
    require(count > 0 && std::ranges::includes(binary.cubin, code.cubin) &&
            std::ranges::includes(binary.ptx, code.ptx));
  }
  const GpuVerdict verdict = judge_binary(binary, {8, 6});
  require((verdict.runs == Runs::without_gpu_code) == binary.fatbins.empty(), verdict.reason);
  require_plain(binary_text(binary, {verdict}));
  require_json(json_document(binary_json(binary, {verdict})));
}

}  // namespace torchmake
