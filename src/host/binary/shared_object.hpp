#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/text.hpp"
#include "sys/files.hpp"

struct Elf;

namespace torchmake {

using SymbolNames = std::set<std::string, std::less<>>;

/// What the dynamic loader reads of a library or a program.
class SharedObject {
 public:
  /// Null for a file that is absent, or no ELF. What is damaged in it counts as absent.
  static std::unique_ptr<SharedObject> open(const fs::path& file);

  Strings defined() const;
  /// The symbols that something else must define.
  SymbolNames undefined() const;
  /// Takes from `symbols` those that this defines.
  void erase_defined(SymbolNames& symbols) const;

  fs::path path;
  int machine = 0;
  Strings needed;
  std::vector<fs::path> rpath;  ///< With $ORIGIN put in.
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
