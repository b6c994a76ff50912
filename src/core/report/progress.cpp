#include "core/report/progress.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "core/model/text.hpp"

namespace torchmake {
namespace {

/// A CUDA file of PyTorch takes as long as this many of its C++ files, and most of them compile late in the build.
/// docs/benchmarks.md has the measurement.
constexpr int k_cuda_weight = 5;
constexpr std::string_view k_cuda_files = "torchmake: CUDA files left to compile: ";

int work_of(int steps, int cuda_steps) { return steps + (k_cuda_weight - 1) * std::min(steps, cuda_steps); }

}  // namespace

std::string cuda_files_line(std::size_t count) { return fmt::format("{}{}\n", k_cuda_files, count); }

void Progress::read(std::string_view line, double seconds) {
  static const LazyRE2 k_ninja = {R"(^\[(\d+)/(\d+)\] )"};
  static const LazyRE2 k_make = {R"(^\[ *(\d+)%\] )"};
  static const LazyRE2 k_cuda_file = {R"(\.(?:cu|hip)\b)", RE2::Latin1};
  if (line.starts_with(k_cuda_files))
    m_cuda_left = static_cast<int>(parse_integer(line.substr(k_cuda_files.size())).value_or(0));
  int done = 0;
  int total = 100;
  const re2::StringPiece start = line.substr(0, 32);
  // CMake's tests of the compiler take minutes for PyTorch, and have no counter.
  if (line.starts_with("-- The ") && contains(line, " compiler identification is ")) m_configuring = true;
  if (line.starts_with("-- Build files have been written")) m_configuring = false;
  if (line.starts_with("torchmake: rehears")) {
    m_rehearsing = line.starts_with("torchmake: rehearsing ");
    m_total = 0;
  }
  const bool percent = RE2::PartialMatch(start, *k_make, &done);
  if (!percent && !RE2::PartialMatch(start, *k_ninja, &done, &total)) return;
  // Ninja starts again for each module, and after CMake has regenerated. Parallel Make jobs print out of order.
  if (m_total == 0 || (!percent && (done < m_done || total > m_total))) {
    m_started = seconds;
    m_first_done = done;
    m_cuda_done = 0;
    m_recent.clear();
  }
  if (m_cuda_left > 0 && RE2::PartialMatch({line.data(), line.size()}, *k_cuda_file)) {
    --m_cuda_left;
    ++m_cuda_done;
  }
  // The rate is measured over the later half of the time, because builds start with hundreds of quick or cached steps.
  m_recent.emplace_back(seconds, work_of(done, m_cuda_done));
  while (m_recent.size() > 2 && m_recent[1].first <= (m_started + seconds) / 2) m_recent.pop_front();
  m_done = done;
  m_total = total;
  m_percent = percent;
  m_configuring = false;
}

std::string Progress::text(std::string_view activity, const std::optional<RunningStep>& slowest, double seconds) const {
  // The step count of a rehearsal says nothing about how long the build will take.
  std::string text(m_rehearsing ? "rehearsing" : activity);
  if (m_configuring) text = "configuring";
  // A finished count belongs to the previous module: Ninja prints nothing for the next module until a step ends.
  if (m_done < m_total) text += m_percent ? fmt::format(" [{}%]", m_done) : fmt::format(" [{}/{}]", m_done, m_total);
  // The first steps start together and end together, so the time between their ends is no step's time.
  constexpr int k_least_steps = 3;
  const int recent_work = m_recent.empty() ? 0 : m_recent.back().second - m_recent.front().second;
  if (!m_rehearsing && m_done < m_total && m_done - m_first_done >= k_least_steps && recent_work > 0) {
    const double seconds_each = (seconds - m_recent.front().first) / recent_work;
    text += fmt::format(", about {} left", duration_text(seconds_each * work_of(m_total - m_done, m_cuda_left)));
  }
  if (slowest) {
    const auto mib = slowest->memory_mib;
    text += fmt::format(
        "; {}, {:.0f}% CPU, {}: {}", duration_text(slowest->seconds), slowest->cores * 100,
        mib < 1024 ? fmt::format("{} MiB", mib) : fmt::format("{:.1f} GiB", static_cast<double>(mib) / 1024),
        slowest->name);
  }
  return text;
}

std::string duration_text(double seconds) {
  const auto minutes = std::lround(seconds / 60);
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return minutes < 100 ? fmt::format("{} min", minutes) : fmt::format("{} h {:02} min", minutes / 60, minutes % 60);
}

}  // namespace torchmake
