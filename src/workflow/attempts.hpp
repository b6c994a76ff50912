// A step is first tried in its quickest form. Whatever fails under a speed-up is tried again without it, silently, so
// that only the stock command's own failure is ever shown.
#pragma once

#include <set>

#include "engine/accelerate/precompiler.hpp"
#include "engine/schedule/timeline.hpp"
#include "engine/shim/shim.hpp"
#include "workflow/configure/speedups.hpp"

namespace torchmake {

enum class Way { cached, remote, make_header, precompiled, quick_link, stock };

/// One compile or link, as a launcher brought it.
struct LaunchedStep {
  Strings stock;
  std::optional<CompileCommand> compile;  ///< Without CMake's precompiled header.
  bool compiles = false;                  ///< Also where `compile` is not understood, as with a response file.
  bool is_miss = false;  ///< ccache called it. If it fails, the launcher above goes on to the stock command.
  bool may_use_cache = false;
  Precompiler::Offer offer;
  std::set<Way> failed;
  std::string linker;
};

/// Chooses the commands that carry steps out.
class Attempts {
 public:
  explicit Attempts(const Speedups& speedups);

  Precompiler& precompiler() { return m_precompiler; }

  /// `is_awaited` says that a launcher above has announced this step already.
  LaunchedStep describe(const ShimRequest& request, bool is_awaited);

  bool starts_with_lookup(const LaunchedStep& step) const;
  bool may_go_remote(const LaunchedStep& step) const;

  /// The next way for a step that the gate has let in, and the command for it.
  std::pair<Way, ShimReply> next(LaunchedStep& step, bool remote);

  enum class Outcome { succeeded, failed, stopped };

  /// Takes an attempt's outcome. True if the step is over.
  bool conclude(LaunchedStep& step, Way way, Outcome outcome);

 private:
  ShimReply command_for(LaunchedStep& step, Way way);

  const Speedups& m_speedups;
  Precompiler m_precompiler;
  Strings m_linkers;
};

}  // namespace torchmake
