#pragma once

#include <memory>

#include "engine/accelerate/includes.hpp"
#include "engine/accelerate/precompiled_header.hpp"

namespace torchmake {

/// Chooses precompiled headers for the compiles of a build. The files that share flags are planned together, when the
/// first of them is compiled: by then the headers that they include have been generated.
class Precompiler {
 public:
  /// A header that a compile can use.
  struct Offer {
    PrecompiledHeader* header = nullptr;
    std::size_t planned_files = 0;
    bool repays = false;  ///< Enough of its files remain to be worth making it.
  };

  /// `compiler` is its kind and version. With `cores` at work, that many files are under way before a header is ready.
  Precompiler(fs::path folder, std::string compiler, int cores);

  /// Learns the steps of a graph from `ninja -t compdb`. `later_sources` will be compiled like them, by other graphs.
  void learn(std::string_view database, const std::vector<fs::path>& later_sources);

  /// Notes that Ninja wants this compile. True if enough like it are to come for a precompiled header to be considered.
  bool expect(const CompileCommand& command);

  /// Notes that the cache supplied it.
  void note_hit(const CompileCommand& command);

  /// For a compile that is really to run.
  Offer offer(const CompileCommand& command);

 private:
  struct Member {
    fs::path source;
    bool to_come = false;
    std::optional<HeaderSet> planned;
  };

  /// The C++ files that are compiled with the same flags.
  struct FlagSet {
    std::vector<Member> members;
    std::size_t hits = 0;
    std::size_t misses = 0;
    std::unique_ptr<IncludeGraph> graph;
    std::vector<HeaderSet> plan;
    std::map<HeaderSet, std::size_t> requests;

    std::optional<HeaderSet> planned_for(std::optional<HeaderSet> usable) const;
  };

  std::pair<FlagSet*, Member*> find(const CompileCommand& command);
  void make_plan(FlagSet& set, const CompileCommand& command);
  PrecompiledHeader& header_for(const FlagSet& set, HeaderSet headers, const CompileCommand& command);

  fs::path m_folder;
  std::string m_compiler;
  std::size_t m_least_files;
  SourceLibrary m_library{is_unread_macro};
  std::map<std::string, FlagSet> m_sets;
  std::map<fs::path, FlagSet*> m_set_of_output;
  std::map<std::string, PrecompiledHeader> m_headers;
};

}  // namespace torchmake
