#include <ctime>

#include "host/machine/probes.hpp"
#include "host/settings/duration.hpp"
#include "sys/environment.hpp"

namespace torchmake {

// Slurm sets the variable since release 23.02. Before that, squeue has to be asked.
std::optional<long long> seconds_left_in_job(const Variables& environment) {
  const auto end = parse_integer(variable(environment, "SLURM_JOB_END_TIME").value_or(""));
  // A job that is still running past that time was given more.
  if (const long long now = std::time(nullptr); end > now) return *end - now;
  const auto job = variable(environment, "SLURM_JOB_ID");
  if (!job) return std::nullopt;
  const Output answer = capture({{"squeue", "-h", "-j", *job, "-o", "%L"}, environment}, std::chrono::seconds(5));
  return answer.ok() ? parse_duration(answer.out) : std::nullopt;
}

void lower_to_allocation(Facts& facts, const Variables& environment) {
  const auto given = [&](const char* name) {
    return parse_integer(variable(environment, name).value_or("")).value_or(0);
  };
  // 0 is no limit: --mem=0 asks for all of a node's memory.
  const auto lower = [&](const char* key, long long limit, const char* from) {
    const auto known = parse_integer(facts.text(key));
    if (limit > 0 && (!known || limit < *known)) facts.set(key, std::to_string(limit), from);
  };
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) lower("cpu.cores", given(name), name);
  const long long cores = given(given("SLURM_CPUS_ON_NODE") > 0 ? "SLURM_CPUS_ON_NODE" : "SLURM_CPUS_PER_TASK");
  for (const char* key : {"memory.total", "memory.available"}) {
    lower(key, given("SLURM_MEM_PER_NODE"), "SLURM_MEM_PER_NODE");
    lower(key, given("SLURM_MEM_PER_CPU") * cores, "SLURM_MEM_PER_CPU");
    lower(key, given("SLURM_MEM_PER_GPU") * given("SLURM_GPUS_ON_NODE"), "SLURM_MEM_PER_GPU");
  }
}

}  // namespace torchmake
