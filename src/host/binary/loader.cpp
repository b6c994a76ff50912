#include "host/binary/loader.hpp"

#include <deque>

#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// Every format of ldconfig's cache ends with the libraries' paths as C strings.
std::multimap<std::string, fs::path> system_libraries() {
  std::multimap<std::string, fs::path> libraries;
  for (const auto& text : split(read_file("/etc/ld.so.cache").value_or(""), std::string_view("\0", 1))) {
    if (text.starts_with('/')) libraries.emplace(text.substr(text.rfind('/') + 1), text);
  }
  return libraries;
}

}  // namespace

Loader::Loader(const Facts& facts, const Variables& environment)
    : m_system(std::make_shared<const std::multimap<std::string, fs::path>>(system_libraries())) {
  for (const auto& folder : split(variable(environment, "LD_LIBRARY_PATH").value_or(""), ":;"))
    m_library_path.emplace_back(folder);
  for (const auto& name : split(variable(environment, "LD_PRELOAD").value_or(""), ": ")) {
    m_loaded[fs::path(name).filename()] = contains(name, "/") ? load(name) : find(name);
  }
  if (const Library python = load(real_path(facts.text("python.path")))) {
    m_machine = python->machine;
    if (python->runpath.empty()) m_program_rpath = python->rpath;
  }
  const auto torch = facts.get("torch.path");
  if (!torch) return;
  load(fs::path(*torch) / "lib/libtorch_global_deps.so");
  for (const auto& module : glob(*torch, "_C.*so")) load(module);
}

Loader::Library Loader::load(const fs::path& module) {
  Library library = SharedObject::open(module);
  if (library) load_needed(library);
  return library;
}

Loader::Library Loader::find(const std::string& name) {
  const auto known = m_loaded.find(name);
  return known != m_loaded.end() && known->second ? known->second : search(name, m_program_rpath, {});
}

Loader::Library Loader::search(const std::string& name, const std::vector<fs::path>& rpath,
                               const std::vector<fs::path>& runpath) const {
  std::vector<fs::path> files;
  const auto look_in = [&](const std::vector<fs::path>& folders) {
    for (const auto& folder : folders) files.push_back(folder / name);
  };
  if (runpath.empty()) look_in(rpath);
  look_in(m_library_path);
  look_in(runpath);
  for (auto [at, end] = m_system->equal_range(name); at != end; ++at) files.push_back(at->second);
  look_in({"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
  for (const auto& file : files) {
    Library library = SharedObject::open(file);
    if (library && (m_machine == 0 || library->machine == m_machine)) return library;
  }
  return nullptr;
}

void Loader::load_needed(const Library& first) {
  // The search is breadth first. A library's dependencies inherit its RPATH, but not its RUNPATH.
  std::deque<std::pair<Library, std::vector<fs::path>>> waiting = {{first, m_program_rpath}};
  for (; !waiting.empty(); waiting.pop_front()) {
    auto& [requester, rpath] = waiting.front();
    if (requester->runpath.empty()) rpath.insert(rpath.begin(), requester->rpath.begin(), requester->rpath.end());
    for (const auto& name : requester->needed) {
      Library& library = m_loaded[name];
      if (library) continue;
      library = search(name, rpath, requester->runpath);
      if (library) waiting.emplace_back(library, rpath);
    }
  }
}

}  // namespace torchmake
