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

/// What a compiled file holds and needs. For an archive or a wheel, that of all its members together.
struct Binary {
  std::string name;                  ///< Its path, or its path within a wheel.
  std::string kind;                  ///< "object", "shared library", "program", "archive", "fatbin" or "wheel".
  std::set<std::string> processors;  ///< "x86_64".
  Archs cubin;
  Archs ptx;
  Archs lto;                                 ///< Code that only nvcc's link step can finish.
  std::map<GpuCode, std::size_t> fatbins;    ///< How many hold each set of architectures.
  Strings libraries;                         ///< Those that the loader must find, in its order.
  std::map<std::string, std::string> needs;  ///< The oldest "glibc", "glibcxx", "cxxabi", "cuda" and "ptx" that serve.
  std::set<std::string> string_abis;         ///< The values of _GLIBCXX_USE_CXX11_ABI that its symbols show.
  std::set<std::string> compilers;
  std::set<std::string> linker_features;  ///< The names in data/facts/linker.toml.
  std::vector<Binary> members;            ///< A wheel's compiled files.
  Strings unread;                         ///< Members that are compiled, but in another format.

  /// Raises a need to `version`.
  void need(const std::string& what, const std::string& version);
  /// Takes in what `part` holds and needs.
  void absorb(const Binary& part);
};

}  // namespace torchmake
