#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct ProbeRequest {
  std::string python;  ///< A program, a name on PATH or an environment's folder. Empty means the active Python.
  Variables environment;
  fs::path root = "/";                                        ///< Where /proc, /sys, /dev, /etc, /opt and /usr are.
  std::chrono::milliseconds limit = std::chrono::seconds(5);  ///< A program that takes longer has hung.
};

/// Probes this machine for the facts in docs/facts.md. Throws InputError if `request.python` names no Python.
Facts probe_machine(const ProbeRequest& request);

/// Reads the facts from the snapshot or pasted text in the file `from` ("-" is standard input). If `from` is empty,
/// probes this machine with the given `python`. Throws InputError.
Facts machine_facts(const std::string& python, const std::string& from = "");

/// The facts of the machine that --for names, as a snapshot file or a GPU name. Throws InputError.
Facts read_node(const std::string& name);

/// The time left in the Slurm job that this process runs in. Returns nothing outside a job.
std::optional<long long> seconds_left_in_job(const Variables& environment);

/// The interpreter that `request.python` selects. Returns nothing if no Python was named and none is found.
std::optional<fs::path> choose_python(const ProbeRequest& request);

/// The `gpu.` and `driver.` facts alone.
Facts probe_gpus(const ProbeRequest& request);

/// The `python.` and `torch.` facts alone. Throws as probe_machine does.
Facts probe_python(const ProbeRequest& request);

/// The value of `torch.abi`, given the contents of torch's libc10.so.
std::optional<std::string> abi_of_c10(std::string_view library);

/// Only the facts about the operating system, the CPU and the memory.
Facts probe_system(const ProbeRequest& request);

/// The `memory.` facts alone. Runs nothing.
Facts probe_memory(const fs::path& root = "/");

/// The `cxx.`, `cc.` or `nvcc.host.` facts (the `role`) of a compiler command, which may hold a launcher and flags.
Facts probe_compiler(const ProbeRequest& request, const std::string& role, const std::string& command);

/// The `jit.` facts of docs/facts.md, which report obstacles for programs that compile at run time. Each fact is set
/// only when something is wrong. `machine` is the result of probe_machine().
Facts probe_jit(const ProbeRequest& request, const Facts& machine);

}  // namespace torchmake
