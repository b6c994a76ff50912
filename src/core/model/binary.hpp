#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/arch.hpp"
#include "core/model/text.hpp"

namespace torchmake {

/// The GPU code of one fatbin, which is what nvcc makes of one source file. No entry has `Arch::ptx` set.
struct GpuCode {
  Archs cubin;
  Archs ptx;

  auto operator<=>(const GpuCode&) const = default;
};

/// What a compiled file contains and needs. For an archive or a wheel, this covers all members together.
struct Binary {
  std::string name;                  ///< Its path, or its path within a wheel.
  std::string kind;                  ///< "object", "shared library", "program", "archive", "fatbin" or "wheel".
  std::set<std::string> processors;  ///< "x86_64".
  Archs cubin;
  Archs ptx;
  Archs lto;                                 ///< Code that only nvcc's link step can finish.
  std::map<GpuCode, std::size_t> fatbins;    ///< The number of fatbins with each set of architectures.
  Strings libraries;                         ///< The shared libraries that it needs, in load order.
  std::map<std::string, std::string> needs;  ///< Minimum versions of "glibc", "glibcxx", "cxxabi", "cuda", "ptx".
  std::set<std::string> string_abis;         ///< The values of _GLIBCXX_USE_CXX11_ABI that its symbols show.
  std::set<std::string> compilers;
  std::set<std::string> linker_features;  ///< The names in data/facts/linker.toml.
  std::vector<Binary> members;            ///< A wheel's compiled files.
  Strings unread;                         ///< Members that are compiled, but in another format.

  /// Raises the minimum version of `what` to `version`, unless the minimum is already higher.
  void need(const std::string& what, const std::string& version);
  /// Adds the contents and needs of `part` to this binary.
  void absorb(const Binary& part);
};

}  // namespace torchmake
