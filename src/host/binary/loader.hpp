// Which file a library's name stands for depends on who asks, and when: one that is already loaded under that name
// wins, and only then are the askers' run paths, LD_LIBRARY_PATH and the system's folders searched. So conda's Python,
// or torch, chooses the libstdc++ and the CUDA runtime of every module that is imported after it. See ld.so(8).
#pragma once

#include <map>
#include <memory>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "host/binary/shared_object.hpp"

namespace torchmake {

/// Works out what a process would load, and loads nothing. A copy goes on from the same state.
class Loader {
 public:
  using Library = std::shared_ptr<const SharedObject>;

  /// The Python that the facts name, once it has imported torch, if it has one.
  Loader(const Facts& facts, const Variables& environment);

  /// Takes in a module and all that it needs. Null if it is no ELF file.
  Library load(const fs::path& module);
  /// The library that the process has under this name, or would get for it. Null if there is none.
  Library find(const std::string& name);

  /// By name. One that was needed and not found is null.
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
