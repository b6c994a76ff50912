#include "cli/placement.hpp"

#include <fmt/core.h>

#include <ctime>

#include "cli/machine.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "core/report/progress.hpp"
#include "host/settings/duration.hpp"
#include "host/settings/settings.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"
#include "workflow/console.hpp"

namespace torchmake {
namespace {

Facts facts_of_gpu_name(const std::string& name) {
  Facts node;
  if (const auto models = identify_gpu(name); models.size() == 1 && !models.front().target.empty()) {
    node.set("gpu.0.target", models.front().target, "--for");
    return node;
  }
  std::size_t index = 0;
  for (const Arch& gpu : resolve_archs(name)) {
    node.set(fmt::format("gpu.{}.capability", index++), Arch{gpu.major, gpu.minor}.text(), "--for");
  }
  return node;
}

Facts read_node(const std::string& name) {
  std::error_code unseen;
  const bool is_path = name == "-" || fs::exists(name, unseen) || name.starts_with('/') || name.ends_with(".json");
  Facts node = is_path ? machine_facts({}, name) : facts_of_gpu_name(name);
  if (node.all().empty()) {
    throw InputError(fmt::format("--for '{}' says nothing about a machine: run `torchmake env --json` on it", name));
  }
  node.erase_under("node.");
  node.set("node.name", is_path ? fs::path(name).filename().string() : name, "--for");
  return node;
}

/// Slurm sets the variable since release 23.02. Before that, squeue has to be asked.
std::optional<long long> seconds_left_in_job(const Variables& environment) {
  const auto end = parse_integer(variable(environment, "SLURM_JOB_END_TIME").value_or(""));
  // A job that is still running past that time was given more.
  if (const long long now = std::time(nullptr); end > now) return *end - now;
  const auto job = variable(environment, "SLURM_JOB_ID");
  if (!job) return std::nullopt;
  const Output answer = capture({{"squeue", "-h", "-j", *job, "-o", "%L"}, environment}, std::chrono::seconds(5));
  return answer.ok() ? parse_duration(answer.out) : std::nullopt;
}

/// A `limit` of 0 is none, as in Slurm.
void set_deadline(BuildRequest& request, long long limit, const Variables& environment) {
  // Stopping takes a moment, and an installation that has begun has to finish.
  constexpr double k_least_margin = 2;
  constexpr double k_largest_margin = 120;
  constexpr long long k_as_good_as_none = 300LL * 24 * 3600;  // Slurm dates the end of an unlimited job a year ahead.
  const char* reason = "the time limit";
  if (limit == 0) limit = k_as_good_as_none;
  if (const long long left = seconds_left_in_job(environment).value_or(k_as_good_as_none); left < limit) {
    limit = left;
    reason = "the end of the Slurm job";
  }
  if (limit >= k_as_good_as_none) return;
  const auto seconds = static_cast<double>(limit);
  const double allowed = std::max(0.0, seconds - std::clamp(seconds / 20, k_least_margin, k_largest_margin));
  request.deadline = now_seconds() + allowed;
  Console().say("time", fmt::format("stopping after {} (shortly before {})", duration_text(allowed), reason));
}

void apply_settings(BuildRequest& request, const Settings& settings, const Variables& environment) {
  request.settings = settings.variables;
  for (const auto& id : settings.waived.value_or(Strings{})) request.waived.push_back(id);
  request.no_fix = request.no_fix || settings.no_fix == true;
  SpeedRequest& speed = request.speed;
  speed.lean = speed.lean || settings.lean == true;
  speed.plain = speed.plain || (settings.plain == true && speed.hosts.empty() && speed.cache_url.empty());
  if (speed.plain) return;
  if (speed.hosts.empty() && !variable(environment, "DISTCC_HOSTS")) speed.hosts = settings.hosts.value_or("");
  if (speed.cache_url.empty() && !variable(environment, "CCACHE_REMOTE_STORAGE"))
    speed.cache_url = settings.cache_url.value_or("");
}

}  // namespace

void add_placement_flags(CLI::App& command, PlacementFlags& flags) {
  command.add_option("--for", flags.nodes, "Build for the machine in this `env --json` snapshot, or for this GPU")
      ->type_name("FILE|GPU")
      ->allow_extra_args(false);
  command.add_option("--time-limit", flags.time_limit, "Stop before this time is up, with status 75: 45m, or 1:30:00")
      ->type_name("TIME");
}

void complete_request(BuildRequest& request, const PlacementFlags& flags, const fs::path& folder) {
  const Variables environment = current_environment();
  const Settings settings = load_settings(folder, environment);
  apply_settings(request, settings, environment);

  for (const auto& name : flags.nodes) request.nodes.push_back(read_node(name));
  const bool has_archs = request.flags.contains("TORCH_CUDA_ARCH_LIST");
  for (const auto& name : flags.nodes.empty() && !has_archs ? settings.nodes.value_or(Strings{}) : Strings{}) {
    request.nodes.push_back(read_node(name));
    request.nodes.back().set("node.settings", "true", "torchmake.toml");
  }

  const auto limit = flags.time_limit ? parse_duration(*flags.time_limit) : settings.time_limit;
  if (flags.time_limit && !limit)
    throw InputError(fmt::format("--time-limit '{}': write it like {}", *flags.time_limit, k_duration_forms));
  set_deadline(request, limit.value_or(0), environment);
}

}  // namespace torchmake
