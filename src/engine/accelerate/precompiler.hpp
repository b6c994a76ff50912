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
    bool is_worth_building = false;  ///< Enough files will use the header to save time overall.
  };

  /// `compiler` is the compiler's name and version. About `cores` files start to compile before a header is ready.
  Precompiler(fs::path folder, std::string compiler, int cores);

  /// Reads the output of `ninja -t compdb`. Later calls of Ninja will compile `later_sources` with the same flags.
  void learn(std::string_view database, const std::vector<fs::path>& later_sources);

  /// Records that Ninja requested this compile. True if enough files share its flags to consider a precompiled header.
  bool expect(const CompileCommand& command);

  /// Records that this compile was a cache hit.
  void note_hit(const CompileCommand& command);

  /// Chooses the precompiled header for a compile that the cache did not supply.
  Offer offer(const CompileCommand& command);

 private:
  struct Member {
    fs::path source;
    bool is_pending = false;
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
