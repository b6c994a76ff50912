// A GPU's marketing name says little about its design: the "Quadro K620" is not a Kepler, and "GT 730" was sold with
// chips of three generations. PCI ids and chip codes are reliable, so they are tried first.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/knowledge/rows.hpp"
#include "core/model/arch.hpp"
#include "core/model/facts.hpp"

namespace torchmake {

struct GpuModel {
  std::string capability;  ///< "8.6"; empty for an AMD card.
  std::string target;      ///< "gfx1100"; empty for an NVIDIA card.
  std::string generation;  ///< "Ampere", where known.
};

/// The models that match a capability ("8.6", "sm_86"), an AMD target, a PCI id ("10de:2b85"), an lspci line or a
/// product name. An unknown name gives no models, and a name that was used for several chips gives several.
std::vector<GpuModel> identify_gpu(std::string_view name);

/// The one model that the name stands for. Throws InputError, with the choices if there are several.
GpuModel resolve_gpu(std::string_view name);

// TORCH_CUDA_ARCH_LIST has two parsers. PyTorch's own build reads it in select_compute_arch.cmake, and an extension's
// in cpp_extension.py. Both are stricter than nvcc, they differ from each other, and both have grown over the years.
enum class ArchParser { source, extension, either };

/// Like parse_archs(), but PyTorch's names ("Ampere", "Kepler+Tesla", "Turing+PTX") are read too, in any letter case.
/// For an extension, most names imply PTX. `own_names`, in the form of the fact torch.arch_names, outranks the table.
tl::expected<Archs, std::string> parse_named_archs(std::string_view text, ArchParser parser = ArchParser::either,
                                                   std::string_view own_names = "");

/// An architecture list or GPUs' names, as a user may give them: "8.6;Hopper" or "RTX 3090, A100". Throws InputError.
Archs resolve_archs(std::string_view text, ArchParser parser = ArchParser::either, std::string_view own_names = "");

/// The same list with capabilities in place of the GPUs' names. PyTorch's names stay, as their meaning depends on the
/// project. Throws InputError.
std::string without_gpu_names(std::string_view text);

/// The row of data/tables/gpus.toml for this capability, or null.
const Row* gpu_row(const Arch& arch);

/// The distinct capabilities among the facts gpu.N.capability, oldest first.
Archs gpu_archs(const Facts& facts);

/// Whether machine code for `code` runs on the GPU. `cuda` is the release that compiled it, if that is known.
bool cubin_runs_on(const Arch& code, const Arch& gpu, std::string_view cuda = "");
/// Whether the driver can compile PTX for `code` into machine code for the GPU.
bool ptx_runs_on(const Arch& code, const Arch& gpu);

/// Whether code built for `archs` runs on each of the `gpus`.
bool serves(const Archs& archs, const Archs& gpus, std::string_view cuda = "");

/// Whether the official wheel that this row of wheels.toml describes runs on each of the `gpus`.
bool wheel_serves(const Row& wheel, const Archs& gpus);

/// The first entry of the list that this parser rejects in every release; empty if there is none.
std::string rejected_arch_entry(std::string_view list, ArchParser parser);

/// The first torch release in which this parser accepts all of `archs`; empty if every release does.
std::string first_torch_accepting(const Archs& archs, ArchParser parser);

}  // namespace torchmake
