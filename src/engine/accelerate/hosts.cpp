#include "engine/accelerate/hosts.hpp"

#include <fmt/core.h>

#include "core/model/error.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {

CompileHosts choose_hosts(const std::string& list, const Variables& environment) {
  if (list.empty()) return {};
  const auto distcc = find_program("distcc", environment);
  if (!distcc) throw InputError("--hosts needs distcc, which is not installed");
  std::string hosts;
  for (const auto& word : split(list, ", ;\t\n")) {
    const bool is_option =
        word == "lzo" || word == "cpp" || word == "down" || word == "auth" || word.starts_with("auth=");
    hosts += (is_option ? "," : " ") + word;
  }
  // distcc's fallback is turned off, because it would compile locally without waiting for free memory.
  CompileHosts chosen{*distcc, {{"DISTCC_HOSTS", std::string(trim(hosts))}, {"DISTCC_FALLBACK", "0"}}};
  Variables asked = environment;
  asked["DISTCC_HOSTS"] = hosts;
  const Output answer = capture({{*distcc, "-j"}, asked});
  chosen.slots = static_cast<int>(parse_integer(answer.out).value_or(0));
  if (chosen.slots < 1) throw InputError(fmt::format("distcc cannot use --hosts '{}': {}", list, trim(answer.err)));
  return chosen;
}

}  // namespace torchmake
