// Ninja and Make compile a file again when its command changes, or when a listed header is newer than the object. That
// misses much: a header that was replaced by an older one, system headers, response files, variables such as CPATH, and
// a new header that hides another. So the launcher records what each object was made from. Before Ninja or Make starts,
// every object whose record no longer holds is removed, and the build tool then compiles it again.
#pragma once

#include "engine/command/build_tool.hpp"
#include "engine/inputs/compile_inputs.hpp"
#include "engine/inputs/ledger.hpp"

namespace torchmake {

class InputTracker {
 public:
  /// The records are kept in `store`. `root` is the checkout, and may be empty.
  InputTracker(const fs::path& store, const fs::path& root) : m_store(store), m_index(root), m_search_paths(store) {}

  /// Removes the outdated objects of a call of Ninja or Make, and returns their number. From now on, the compiles in or
  /// below the call's folder are recorded for that folder.
  std::size_t remove_outdated(const BuildToolCall& call, std::size_t jobs);

  /// Asks the compiler for its search path. Call this while the compile holds a core, so that the job limit is kept.
  void prepare(const CompileInputs& inputs) { m_search_paths.of(inputs); }

  /// The present state of the files that a finished compile read. `requested_at` is a time before the compile started.
  Fingerprint fingerprint(const CompileInputs& inputs, std::int64_t requested_at);

  /// A text that changes whenever reading these headers with the compile's flags could give another result.
  std::string stamp(const CompileInputs& inputs, const Strings& headers, std::int64_t as_of);

  /// Records a compile or a link that succeeded.
  void record(const CompileInputs& inputs, std::int64_t requested_at);

 private:
  ObjectRecord describe(const CompileInputs& inputs, const Strings& files);
  std::string digest(const ObjectRecord& record, const Fingerprint& print, const Variables& environment) const;
  void adopt(Ledger& ledger, const BuildToolCall& call, std::size_t jobs, std::unordered_set<FileId>& unrecorded);

  fs::path m_store;
  FileIndex m_index;
  SearchPaths m_search_paths;
  std::map<fs::path, Ledger> m_ledgers;
  std::map<fs::path, std::int64_t> m_called_at;  ///< When the build tool was last started in each of those folders.
  std::unordered_set<FileId> m_compiled;         ///< The objects that were made since this tracker was created.
};

}  // namespace torchmake
