// In a container or a cluster job, /proc describes the whole host. What a build may really use is set by the control
// groups that it runs in, and by every group above those.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "host/machine/probes.hpp"
#include "host/settings/settings.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr long long k_mebibyte = 1LL << 20;

std::optional<long long> number_in(const fs::path& file, std::string_view pattern = R"(\A(\d+))") {
  return parse_integer(match_in_file(file, pattern));
}

/// This process's control groups for a controller, with their ancestors, in both cgroup v1 and v2.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  const std::string membership = read_file(root / "proc/self/cgroup").value_or("");
  std::vector<fs::path> groups;
  const auto add = [&](fs::path folder, const std::string& group) {
    groups.push_back(folder);
    for (const auto& name : split(group, "/")) groups.push_back(folder /= name);
  };
  add(root / "sys/fs/cgroup", first_match(membership, "^0::(.*)"));
  add(root / "sys/fs/cgroup" / controller,
      first_match(membership, fmt::format(R"(^\d+:(?:\w+,)*{}(?:,\w+)*:(.*))", controller)));
  return groups;
}

void lower_to(Facts& facts, std::string_view key, long long value, const fs::path& from) {
  const auto known = parse_integer(facts.text(key));
  if (!known || value < *known) facts.set(key, std::to_string(value), from.string());
}

void read_processor(Facts& facts, const fs::path& root) {
  facts.set("cpu.arch", host_architecture(), "uname");
  const fs::path cpuinfo = root / "proc/cpuinfo";
  facts.set("cpu.name", match_in_file(cpuinfo, R"(^model name\s*: (.*))"), cpuinfo.string());
  if (const auto cores = affinity_cores()) lower_to(facts, "cpu.cores", *cores, "the affinity mask");
  for (const auto& group : control_groups(root, "cpu")) {
    const bool unified = is_file(group / "cpu.max");
    const fs::path file = group / (unified ? "cpu.max" : "cpu.cfs_quota_us");
    const auto quota = number_in(file);
    const auto period = unified ? number_in(file, R"( (\d+))") : number_in(group / "cpu.cfs_period_us");
    if (quota && period > 0) lower_to(facts, "cpu.cores", (*quota + *period - 1) / *period, file);
  }
}

void read_distribution(Facts& facts, const fs::path& root) {
  const fs::path release = root / "etc/os-release";
  const auto field = [&](const char* name) {
    return match_in_file(release, fmt::format(R"(^{}=["']?([^"'\n]*))", name));
  };
  facts.set("os.distribution", field("ID"), release.string());
  facts.set("os.version", field("VERSION_ID"), release.string());
  for (const char* manager : {"apt", "dnf", "pacman"}) {
    const fs::path program = root / "usr/bin" / manager;
    if (is_file(program)) facts.fill("os.packages", manager, program.string());
  }
  const fs::path kernel = root / "proc/sys/kernel/osrelease";
  if (!match_in_file(kernel, "(?i)(microsoft)").empty()) facts.set("os.wsl", "true", kernel.string());
}

/// Lowers `cpu.cores` and `memory.*` to what Slurm allocated to the job.
void lower_to_allocation(Facts& facts, const Variables& environment) {
  const auto given = [&](const char* name) {
    return parse_integer(variable(environment, name).value_or("")).value_or(0);
  };
  // 0 means no limit: --mem=0 asks for all of a node's memory.
  const auto lower = [&](const char* key, long long limit, const char* from) {
    if (limit > 0) lower_to(facts, key, limit, from);
  };
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) lower("cpu.cores", given(name), name);
  const long long cores = given(given("SLURM_CPUS_ON_NODE") > 0 ? "SLURM_CPUS_ON_NODE" : "SLURM_CPUS_PER_TASK");
  for (const char* key : {"memory.total", "memory.available"}) {
    lower(key, given("SLURM_MEM_PER_NODE"), "SLURM_MEM_PER_NODE");
    lower(key, given("SLURM_MEM_PER_CPU") * cores, "SLURM_MEM_PER_CPU");
    lower(key, given("SLURM_MEM_PER_GPU") * given("SLURM_GPUS_ON_NODE"), "SLURM_MEM_PER_GPU");
  }
}

}  // namespace

Facts probe_memory(const fs::path& root) {
  Facts facts;
  const fs::path meminfo = root / "proc/meminfo";
  for (const auto& [key, label] : {std::pair("memory.total", "MemTotal"), {"memory.available", "MemAvailable"}}) {
    if (const auto kib = number_in(meminfo, fmt::format(R"(^{}: *(\d+))", label))) {
      lower_to(facts, key, *kib / 1024, meminfo);
    }
  }
  if (!facts.has("memory.total")) return facts;
  for (const auto& group : control_groups(root, "memory")) {
    const bool unified = is_file(group / "memory.max");
    const fs::path file = group / (unified ? "memory.max" : "memory.limit_in_bytes");
    const auto limit = number_in(file);
    if (!limit) continue;
    // The usage includes the page cache, which the kernel frees before it kills a process.
    const auto usage = number_in(group / (unified ? "memory.current" : "memory.usage_in_bytes"));
    long long cached = 0;
    for (const char* kind : {"inactive", "active"}) {
      cached += number_in(group / "memory.stat", fmt::format(R"(^{}{}_file (\d+))", unified ? "" : "total_", kind))
                    .value_or(0);
    }
    const long long used = std::clamp(usage.value_or(0) - cached, 0LL, *limit);
    lower_to(facts, "memory.total", *limit / k_mebibyte, file);
    if (facts.has("memory.available")) lower_to(facts, "memory.available", (*limit - used) / k_mebibyte, file);
  }
  return facts;
}

Facts probe_system(const ProbeRequest& request) {
  Facts facts = probe_memory(request.root);
  facts.set("os.name", "linux", "uname");
  facts.set("os.shell", "sh", "uname");
  read_distribution(facts, request.root);
  read_processor(facts, request.root);
  lower_to_allocation(facts, request.environment);
  const fs::path limits = request.root / "proc/self/limits";
  if (const auto bytes = number_in(limits, R"(^Max address space +(\d+))"))
    lower_to(facts, "memory.address_limit", *bytes / k_mebibyte, limits);
  // torchmake is linked statically, so its own C library does not show the system's glibc version.
  const fs::path getconf = find_program("getconf", request.environment).value_or(request.root / "usr/bin/getconf");
  facts.set("glibc.version", first_match(run_probe(request, {getconf, "GNU_LIBC_VERSION"}).out, R"(^glibc (\d+\.\d+))"),
            "getconf GNU_LIBC_VERSION");
  return facts;
}

// Slurm sets SLURM_JOB_END_TIME since release 23.02. With older releases, squeue has to be asked.
std::optional<long long> seconds_left_in_job(const Variables& environment) {
  const auto end = parse_integer(variable(environment, "SLURM_JOB_END_TIME").value_or(""));
  // If the job is still running after that time, its limit was extended.
  if (const long long now = std::time(nullptr); end > now) return *end - now;
  const auto job = variable(environment, "SLURM_JOB_ID");
  if (!job) return std::nullopt;
  const Output answer = capture({{"squeue", "-h", "-j", *job, "-o", "%L"}, environment}, std::chrono::seconds(5));
  return answer.ok() ? parse_duration(answer.out) : std::nullopt;
}

}  // namespace torchmake
