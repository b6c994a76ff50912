#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/text.hpp"

namespace torchmake {

struct ProcessState {
  int id = 0;
  int parent = 0;
  int session = 0;
  std::string name;
  double cpu_seconds = 0;  ///< Includes the children that the process has waited for.
  double age_seconds = 0;
  long long memory_mib = 0;
};

/// Returns nothing for a process that has ended, including a zombie.
std::optional<ProcessState> process_state(int id);

std::vector<ProcessState> session_processes(int session);
/// The memory that only ending the process can free. Mapped files are not counted.
long long private_memory_mib(int id);

Strings process_arguments(int id);

}  // namespace torchmake
