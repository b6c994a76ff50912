// TORCH_CUDA_ARCH_LIST has two parsers. PyTorch's own build reads it in select_compute_arch.cmake, and an extension's
// in cpp_extension.py. Both are stricter than nvcc, they differ from each other, and both have grown over the years.
#pragma once

#include <string>
#include <string_view>

#include "core/model/arch.hpp"

namespace torchmake {

enum class ArchParser { source, extension, either };

/// The first entry of the list that this parser rejects in every release; empty if there is none.
std::string rejected_arch_entry(std::string_view list, ArchParser parser);

/// The first torch release in which this parser accepts all of `archs`; empty if every release does.
std::string first_torch_accepting(const Archs& archs, ArchParser parser);

}  // namespace torchmake
