// No single source lists every GPU. The driver's library is exact, but needs a working driver. nvidia-smi cannot report
// a compute capability with the drivers that old cards need, and most Jetsons lack it. The PCI bus needs no driver, but
// shows no GPU on a Jetson or under WSL. So the sources are tried from the most exact to the least.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "core/knowledge/embedded.hpp"
#include "core/knowledge/tables.hpp"
#include "core/log/tool_output.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_nvidia_vendor = "10de";
constexpr std::string_view k_amd_vendor = "1002";

struct GpuListing {
  std::vector<Gpu> gpus;
  std::string origin;
  std::string hidden_by;  ///< The variable that hides all the GPUs, if one does.
};

Output ask_driver(const ProbeRequest& request) {
  const auto python = choose_python(request);
  if (!python) return {};
  return run_probe(request,
                   {*python, "-B", "-I", "-S", "-c", std::string(embedded_text("src/host/machine/nvidia_driver.py"))});
}

Output ask_nvidia_smi(const ProbeRequest& request, Strings arguments) {
  const fs::path under_wsl = request.root / "usr/lib/wsl/lib/nvidia-smi";
  arguments.insert(arguments.begin(), find_program("nvidia-smi", request.environment).value_or(under_wsl));
  return run_probe(request, arguments);
}

Output query_nvidia_smi(const ProbeRequest& request) {
  const auto query = [&](const std::string& fields) {
    return ask_nvidia_smi(request, {"--query-gpu=" + fields, "--format=csv,noheader"});
  };
  const Output output = query("name,compute_cap,driver_version,uuid");
  return output.ok() || output.timed_out ? output : query("name,driver_version,uuid");
}

GpuListing kernel_module_gpus(const fs::path& root) {
  GpuListing seen{.origin = root / "proc/driver/nvidia/gpus"};
  for (const auto& file : glob(seen.origin, "*/information")) {
    const std::string name = match_in_file(file, R"(^Model:\s*(.*))");
    if (name.empty() || name == "Unknown") return {};
    seen.gpus.push_back({.name = name, .uuid = match_in_file(file, R"(^GPU UUID:\s*(\S+))")});
  }
  return seen;
}

GpuListing jetson_gpu(const fs::path& root) {
  GpuListing seen{.origin = root / "proc/device-tree/compatible"};
  const std::string chip = match_in_file(seen.origin, R"(nvidia,(tegra\d\d))");
  if (chip.empty()) return seen;
  for (const Row& row : embedded_rows("data/facts/jetson.toml")) {
    if (row.text("chip") == chip) seen.gpus.push_back({row.text("name"), row.text("capability")});
  }
  return seen;
}

void read_jetpack(Facts& facts, const fs::path& root) {
  const fs::path file = root / "etc/nv_tegra_release";
  const std::string release = match_in_file(file, R"(^# R(\d+))");
  if (release.empty()) return;
  facts.set("l4t.version", release + "." + match_in_file(file, R"(REVISION: ([\d.]+))"), file.string());
  if (const Row* row = jetpack_row(facts))
    facts.set("jetpack.version", split(row->text("version"), ".").front(), file.string());
}

/// "GK104GL [Quadro K4200]", from the system's copy of the PCI id list.
std::string pci_name(const fs::path& root, std::string_view vendor, const std::string& device) {
  for (const auto& file : glob(root, "usr/share/{misc/,hwdata/,}pci.ids")) {
    std::string name = match_in_file(file, fmt::format(R"(^{} .*\n(?:[\t#].*\n)*?\t{} +(.*))", vendor, device));
    if (!name.empty()) return name;
  }
  return "";
}

GpuListing pci_gpus(const fs::path& root, std::string_view vendor) {
  GpuListing seen{.origin = root / "sys/bus/pci/devices"};
  for (const auto& folder : glob(seen.origin, "*")) {
    const auto id = [&](const char* name) { return match_in_file(folder / name, "0x([0-9a-f]+)"); };
    if (id("vendor") != vendor || !id("class").starts_with("03")) continue;  // Class 03 is display and 3D.
    seen.gpus.push_back(
        {.name = pci_name(root, vendor, id("device")), .pci = fmt::format("{}:{}", vendor, id("device"))});
  }
  return seen;
}

GpuListing amd_gpus(const fs::path& root) {
  GpuListing seen{.origin = root / "sys/class/kfd/kfd/topology/nodes"};
  for (const auto& file : glob(seen.origin, "{?,??}/properties")) {
    // 90010 means gfx90a. CPUs are listed as nodes too, with version 0.
    const long long code = parse_integer(match_in_file(file, R"(^gfx_target_version (\d+))")).value_or(0);
    if (code != 0)
      seen.gpus.push_back({.target = fmt::format("gfx{}{:x}{:x}", code / 10000, code / 100 % 100, code % 100)});
  }
  return seen;
}

/// Filters the GPUs by the indexes or UUID prefixes in the variable `name`, up to the first entry that names no GPU.
GpuListing keep_visible(GpuListing seen, const Variables& environment, const char* name) {
  const auto list = environment.find(name);
  if (list == environment.end() || list->second.starts_with("MIG-")) return seen;
  if (seen.gpus.empty()) return seen;
  GpuListing visible{.origin = fmt::format("{}, within {}", seen.origin, name)};
  for (const auto& entry : split(list->second, ", ")) {
    auto gpu = std::ranges::find_if(seen.gpus, [&](const Gpu& each) { return each.uuid.starts_with(entry); });
    if (const auto index = parse_integer(entry); index >= 0 && index < std::ssize(seen.gpus))
      gpu = seen.gpus.begin() + *index;
    if (gpu != seen.gpus.end()) {
      visible.gpus.push_back(*gpu);
    } else if (entry.starts_with("GPU-") && seen.gpus.front().uuid.empty()) {
      return seen;  // This source has no UUIDs, so the entry cannot be matched.
    } else {
      break;
    }
  }
  if (visible.gpus.empty()) visible.hidden_by = name;
  return visible;
}

void record_gpus(Facts& facts, const GpuListing& seen) {
  facts.set("gpu.count", std::to_string(seen.gpus.size()), seen.origin);
  facts.set("gpu.hidden_by", seen.hidden_by, "the environment");
  for (std::size_t i = 0; i < seen.gpus.size(); ++i) {
    const Gpu& gpu = seen.gpus[i];
    for (const auto& [part, value] :
         {std::pair("name", gpu.name), {"capability", gpu.capability}, {"pci", gpu.pci}, {"target", gpu.target}}) {
      facts.set(fmt::format("gpu.{}.{}", i, part), value, seen.origin);
    }
  }
}

/// Sets `gpu.count` to 0, but only if the PCI bus is readable and nothing else hints at a GPU.
void record_no_gpu(Facts& facts, const fs::path& root) {
  if (!glob(root, "{dev/dxg,dev/nvidia[0-9]*,dev/kfd,etc/nv_tegra_release}").empty()) return;
  const GpuListing amd = pci_gpus(root, k_amd_vendor);
  if (is_folder(amd.origin) && amd.gpus.empty()) facts.set("gpu.count", "0", amd.origin);
}

/// Sets `gpu.unanswered` if an NVIDIA GPU may be there though none was listed. Returns whether it did.
bool record_silence(Facts& facts, const ProbeRequest& request, const Output& driver, const Output& query) {
  constexpr int k_not_started = 127;
  const auto visible = request.environment.find("CUDA_VISIBLE_DEVICES");
  const bool hides_all = visible != request.environment.end() && (visible->second.empty() || visible->second == "-1");
  const bool timed_out = driver.timed_out || query.timed_out;
  if (hides_all) return timed_out;
  // 34 is the toolkit's stub, and with 100 the driver says that it has no GPU.
  const std::string error = facts.text("driver.error");
  const bool has_device = !glob(request.root, "dev/nvidia[0-9]*").empty();
  const bool fails_under_wsl = !query.ok() && query.status != k_not_started && !glob(request.root, "dev/dxg").empty();
  if (timed_out) {
    facts.set("gpu.unanswered", "timeout",
              fmt::format("{} did not answer within {} s", query.timed_out ? "nvidia-smi" : "the NVIDIA driver",
                          std::chrono::ceil<std::chrono::seconds>(request.limit).count()));
  } else if (!error.empty() && error != "34" && error != "100") {
    facts.set("gpu.unanswered", "error", "the NVIDIA driver failed with error " + error);
  } else if (error != "100" && (has_device || fails_under_wsl)) {
    facts.set("gpu.unanswered", "error", "this machine has a GPU device, but nvidia-smi gave no answer");
  }
  return facts.has("gpu.unanswered");
}

}  // namespace

Facts probe_gpus(const ProbeRequest& request) {
  auto pending_table = std::async(std::launch::async, [&] { return ask_nvidia_smi(request, {}); });
  auto pending_query = std::async(std::launch::async, [&] { return query_nvidia_smi(request); });
  const Output driver = ask_driver(request);
  const Output query = pending_query.get();
  const Facts table = tool_output_facts(pending_table.get().out);
  const GpuListing queried{query.ok() ? queried_gpus(query.out) : std::vector<Gpu>{}, "nvidia-smi --query-gpu"};

  Facts facts = script_facts(driver.out);
  if (!queried.gpus.empty()) facts.fill("driver.version", queried.gpus.front().driver, queried.origin);
  for (const char* key : {"driver.version", "driver.cuda"}) facts.fill(key, table.text(key), "nvidia-smi");
  const fs::path module = request.root / "proc/driver/nvidia/version";
  facts.fill("driver.version", match_in_file(module, R"(^NVRM version:.*? (\d{3,}(?:\.\d+)+) )"), module.string());
  read_jetpack(facts, request.root);
  if (facts.has("gpu.count")) return facts;

  const fs::path& root = request.root;
  for (const auto& seen : {jetson_gpu(root), queried, kernel_module_gpus(root), pci_gpus(root, k_nvidia_vendor)}) {
    if (seen.gpus.empty()) continue;
    record_gpus(facts, keep_visible(seen, request.environment, "CUDA_VISIBLE_DEVICES"));
    return facts;
  }
  const bool is_silent = record_silence(facts, request, driver, query);
  if (const GpuListing seen = amd_gpus(root); !seen.gpus.empty()) {
    // HIP chooses among the GPUs that ROCm's runtime shows.
    const GpuListing shown = keep_visible(seen, request.environment, "ROCR_VISIBLE_DEVICES");
    record_gpus(facts, keep_visible(shown, request.environment, "HIP_VISIBLE_DEVICES"));
  } else if (!is_silent) {
    record_no_gpu(facts, root);
  }
  return facts;
}

}  // namespace torchmake
