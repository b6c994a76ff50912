#include "sys/process_table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "sys/files.hpp"

namespace torchmake {

std::optional<ProcessState> process_state(int id) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", id)).value_or("");
  const auto name_start = stat.find('(') + 1;
  const auto name_end = stat.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  const Strings fields = split(std::string_view(stat).substr(name_end + 1), " ");
  // Numbered as in proc(5), where the state is the third.
  const auto field = [&](std::size_t number) { return parse_integer(fields[number - 3]).value_or(0); };
  if (fields.size() < 22 || fields[0] == "Z" || fields[0] == "X") return std::nullopt;

  const auto seconds = [](long long ticks) {
    return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return ProcessState{.id = id,
                      .parent = static_cast<int>(field(4)),
                      .session = static_cast<int>(field(6)),
                      .name = stat.substr(name_start, name_end - name_start),
                      .cpu_seconds = seconds(field(14) + field(15) + field(16) + field(17)),
                      .age_seconds = static_cast<double>(uptime.tv_sec) + static_cast<double>(uptime.tv_nsec) / 1e9 -
                                     seconds(field(22)),
                      .memory_mib = field(24) * sysconf(_SC_PAGESIZE) >> 20};
}

std::vector<ProcessState> session_processes(int session) {
  std::vector<ProcessState> processes;
  for (const auto& folder : glob("/proc", "[0-9]*")) {
    const auto id = static_cast<int>(parse_integer(folder.filename().string()).value_or(-1));
    if (getsid(id) != session) continue;
    if (auto state = process_state(id)) processes.push_back(std::move(*state));
  }
  return processes;
}

long long private_memory_mib(int id) {
  const Strings pages = split(read_file(fmt::format("/proc/{}/statm", id)).value_or(""), " ");
  if (pages.size() < 3) return 0;
  return (parse_integer(pages[1]).value_or(0) - parse_integer(pages[2]).value_or(0)) * sysconf(_SC_PAGESIZE) >> 20;
}

Strings process_arguments(int id) {
  return split(read_file(fmt::format("/proc/{}/cmdline", id)).value_or(""), std::string_view("\0", 1));
}

}  // namespace torchmake
