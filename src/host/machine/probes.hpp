// The probes that probe_machine runs side by side, and what they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/machine/machine.hpp"
#include "sys/process.hpp"

namespace torchmake {

/// The program that `request.python` means; nothing if it is empty and there is none.
std::optional<fs::path> choose_python(const ProbeRequest& request);

Facts probe_gpus(const ProbeRequest& request);
Facts probe_tools(const ProbeRequest& request);
/// CUDA toolkits, nvcc's host compiler, cuDNN, NCCL and ROCm. `python` is what probe_python found.
Facts probe_toolkits(const ProbeRequest& request, const Facts& python);

/// Runs a program under the request's environment and time limit, with its messages in English.
Output ask(const ProbeRequest& request, Strings arguments);

/// The first group of the first match, with ^ and $ at each line. Empty if there is none.
std::string first_match(std::string_view text, std::string_view pattern);
std::string match_in_file(const fs::path& file, std::string_view pattern);

/// The facts that one of the probes' Python scripts printed.
Facts script_facts(std::string_view output);

/// Lowers `cpu.cores` and `memory.*` to the job's allocation.
void lower_to_allocation(Facts& facts, const Variables& environment);

/// What code that was built elsewhere may count on here: `cpu.features`, and the `libstdcxx.` facts of the library that
/// this Python loads with torch. `python` is what probe_python found.
Facts probe_runtime(const ProbeRequest& request, const Facts& python);

}  // namespace torchmake
