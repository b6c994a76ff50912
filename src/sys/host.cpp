#include <sched.h>
#include <sys/utsname.h>

#include <array>

#include "sys/environment.hpp"

namespace torchmake {

std::string host_architecture() {
  utsname names{};
  return uname(&names) == 0 ? names.machine : "";
}

std::optional<int> affinity_cores() {
  std::array<cpu_set_t, 8> mask{};  // One set holds 1,024 cores, and the call fails on a kernel with more.
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return std::nullopt;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace torchmake
