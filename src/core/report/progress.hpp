#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace torchmake {

struct RunningStep {
  std::string name;
  double seconds = 0;
  double cores = 0;  ///< Recent CPU use, in cores. A step that stays near zero for long is probably hung.
  long long memory_mib = 0;
};

/// How far a build has come, from the counters that Ninja and Make print.
class Progress {
 public:
  /// Takes a line of the build's output, printed at `seconds` on any steady clock.
  void read(std::string_view line, double seconds);

  /// "building [12/345], about 4 min left; 31 s, 99% CPU, 1.2 GiB: Tensor.cpp.o"
  std::string text(std::string_view activity, const std::optional<RunningStep>& slowest, double seconds) const;

 private:
  int m_done = 0;
  int m_first_done = 0;
  int m_cuda_left = 0;  ///< How many of the remaining steps compile CUDA code.
  int m_cuda_done = 0;
  int m_total = 0;
  bool m_percent = false;
  bool m_configuring = false;
  bool m_rehearsing = false;
  double m_started = 0;
  /// The work that was done at each recent time, in units of one C++ compile.
  std::deque<std::pair<double, int>> m_recent;
};

/// A line for the build's output, from which Progress learns that slower steps are still to come.
std::string cuda_files_line(std::size_t count);

/// "8 s", "4 min", "2 h 05 min".
std::string duration_text(double seconds);

}  // namespace torchmake
