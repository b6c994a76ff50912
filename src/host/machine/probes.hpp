// The probes that probe_machine() runs in parallel, and their shared helpers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/machine/machine.hpp"
#include "sys/process.hpp"

namespace torchmake {

Facts probe_tools(const ProbeRequest& request);
/// CUDA toolkits, nvcc's host compiler, cuDNN, NCCL and ROCm. `python` is what probe_python found.
Facts probe_toolkits(const ProbeRequest& request, const Facts& python);

/// Runs a program under the request's environment and time limit, with its messages in English.
Output run_probe(const ProbeRequest& request, Strings arguments);

/// The first capture group of the first match, or "" without a match. ^ and $ match at each line.
std::string first_match(std::string_view text, std::string_view pattern);
std::string match_in_file(const fs::path& file, std::string_view pattern);

/// Parses the facts that python.py or nvidia_driver.py printed.
Facts script_facts(std::string_view output);

/// Probes what a binary built elsewhere can rely on here: `cpu.features`, and the `libstdcxx.` facts of the libstdc++
/// that this Python loads with torch. `python` is the result of probe_python().
Facts probe_cpu_and_libstdcxx(const ProbeRequest& request, const Facts& python);

}  // namespace torchmake
