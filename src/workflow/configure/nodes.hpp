// A login node or a Dockerfile builds what another machine will run. That machine's facts then take the place of this
// one's wherever they bear on the result: the GPUs, the driver, the processor, and the C and C++ runtimes.
#pragma once

#include <vector>

#include "workflow/configure/config.hpp"

namespace torchmake {

/// The facts, with the GPUs of all the nodes and their oldest driver in place of this machine's.
Facts with_node_hardware(Facts facts, const std::vector<Facts>& nodes);

/// Asks for the nodes' architectures, unless something stronger asked for others. Throws Stop if CUDA code is to be
/// built for nodes that show no GPU.
void ask_for_node_archs(Setup& setup, const std::vector<Facts>& nodes);

/// Adds a `node.….missing` fact for each thing that the result would need and a node lacks, and chooses what
/// -march=native stands for.
void compare_with_nodes(Setup& setup, const std::vector<Facts>& nodes);

/// A compile or link command, with -march=native meaning the nodes' processors. The tree notes what it meant.
Strings command_for_nodes(const Setup& setup, const Strings& command);

/// Whether the tree holds objects for which -march=native meant something else. Ninja cannot see that. It answers
/// once: the caller must remove them.
bool native_has_changed(const Setup& setup);

}  // namespace torchmake
