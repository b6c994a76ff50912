#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/model/text.hpp"
#include "sys/files.hpp"

struct Elf;

namespace torchmake {

using SymbolNames = std::set<std::string, std::less<>>;

/// The parts of a shared library or a program that the dynamic loader reads.
class SharedObject {
 public:
  /// Returns null if the file is missing or is not ELF. Damaged parts of the file are ignored.
  static std::unique_ptr<SharedObject> open(const fs::path& file);

  Strings defined() const;
  /// The symbols that something else must define.
  SymbolNames undefined() const;
  /// Removes from `symbols` every symbol that this object defines.
  void erase_defined(SymbolNames& symbols) const;

  fs::path path;
  int machine = 0;
  Strings needed;
  std::vector<fs::path> rpath;  ///< With $ORIGIN expanded.
  std::vector<fs::path> runpath;
  std::map<std::string, Strings> versions_needed;  ///< By library: "GLIBCXX_3.4.30".
  SymbolNames versions_defined;

 private:
  void read_sections();
  template <typename Visit>
  void each_symbol(const Visit& visit) const;

  std::shared_ptr<Elf> m_elf;
};

}  // namespace torchmake
