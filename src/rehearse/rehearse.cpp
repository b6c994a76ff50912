#include "rehearse/rehearse.hpp"

#include "model/error.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {

Strings with_rehearsal(const Strings& ninja_command, const fs::path& root, const fs::path& state) {
  Strings command = {own_executable(), std::string(k_rehearse_argument), root, state};
  command.insert(command.end(), ninja_command.begin(), ninja_command.end());
  return command;
}

int run_rehearsal(const Strings& arguments) {
  if (arguments.size() < 3) throw InputError("--rehearse is for torchmake's own use");
  replace_process({arguments.begin() + 2, arguments.end()});
}

}  // namespace torchmake
