// The file that a library name resolves to depends on which module needs it, and when. A library that is already loaded
// under that name wins. Only then are RPATH, LD_LIBRARY_PATH, RUNPATH and the system's folders searched. So conda's
// Python, or torch, decides the libstdc++ and the CUDA runtime of every later module. See ld.so(8).
#pragma once

#include <map>
#include <memory>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "host/binary/shared_object.hpp"

namespace torchmake {

/// Simulates the dynamic loader, without loading any code. A copy continues from the same state.
class Loader {
 public:
  using Library = std::shared_ptr<const SharedObject>;

  /// Starts from the Python that the facts name, after it has imported torch (if torch is installed).
  Loader(const Facts& facts, const Variables& environment);

  /// Adds a module and all its dependencies. Returns null if the module is not an ELF file.
  Library load(const fs::path& module);
  /// The library that is loaded under this name, or that a search would find. Null if there is none.
  Library find(const std::string& name);

  /// The libraries by name. A dependency that was not found is null.
  const std::map<std::string, Library>& loaded() const { return m_loaded; }

 private:
  Library search(const std::string& name, const std::vector<fs::path>& rpath,
                 const std::vector<fs::path>& runpath) const;
  void load_needed(const Library& first);

  int m_machine = 0;
  std::vector<fs::path> m_program_rpath;
  std::vector<fs::path> m_library_path;
  std::shared_ptr<const std::multimap<std::string, fs::path>> m_system;
  std::map<std::string, Library> m_loaded;
};

}  // namespace torchmake
