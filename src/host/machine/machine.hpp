#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct ProbeRequest {
  std::string python;  ///< A program, a name on PATH or an environment's folder. Empty: the active one.
  Variables environment;
  fs::path root = "/";                                        ///< Where /proc, /sys, /dev, /etc, /opt and /usr are.
  std::chrono::milliseconds limit = std::chrono::seconds(5);  ///< A program that takes longer has hung.
};

/// The "Observed" facts of docs/facts.md. Throws InputError if `request.python` names no Python.
Facts probe_machine(const ProbeRequest& request);

/// The facts of the snapshot or paste in the file `from` ("-" is standard input). If `from` is empty, those of this
/// machine, with that `python`. Throws InputError.
Facts machine_facts(const std::string& python, const std::string& from = "");

/// The machine that --for names, by a snapshot or by a GPU. Throws InputError.
Facts read_node(const std::string& name);

/// How long the Slurm job that this process runs in has left, if there is one.
std::optional<long long> seconds_left_in_job(const Variables& environment);

/// The `python.` and `torch.` facts alone. Throws as probe_machine does.
Facts probe_python(const ProbeRequest& request);

/// The value of `torch.abi` for the torch whose libc10.so has these bytes.
std::optional<std::string> abi_of_c10(std::string_view library);

/// The system, the processor and the memory alone.
Facts probe_system(const ProbeRequest& request);

/// The `memory.` facts alone. Runs nothing.
Facts probe_memory(const fs::path& root = "/");

/// The `cxx.`, `cc.` or `nvcc.host.` facts (the `role`) of a compiler command, which may hold a launcher and flags.
Facts probe_compiler(const ProbeRequest& request, const std::string& role, const std::string& command);

/// The `jit.` facts of docs/run.md: what is amiss for programs that compile as they run. `machine` is what
/// probe_machine found. Each exists only when something is wrong.
Facts probe_jit(const ProbeRequest& request, const Facts& machine);

}  // namespace torchmake
