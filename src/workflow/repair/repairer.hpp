// Applies a finding's fixes to a build. A fix is a value, and only its structured keys are acted on: its `run` commands
// may hold words from a log, and are for the user to read.
#pragma once

#include <functional>
#include <set>

#include "workflow/build.hpp"
#include "workflow/console.hpp"
#include "workflow/repair/consent.hpp"

namespace torchmake {

class Repairer {
 public:
  /// Recalls the tree's earlier repairs into `request`. Both it and `project` are kept up to date with each repair.
  /// `take_lock` is called before anything in the tree is changed, and gives the lock's descriptor.
  Repairer(BuildRequest& request, Project& project, Console& console, BuildOutcome& outcome,
           std::function<int()> take_lock);

  /// Applies the best fix that has not been tried, and says whether to build again. If not, what stood in the way is
  /// added to the findings. `setup` is that of the attempt that failed, if it got so far.
  bool repair(Findings& findings, const std::optional<Setup>& setup);

 private:
  enum class Result { applied, passed_over, refused };

  Result try_fix(Finding& finding, const Fix& fix);
  Result change_build(Finding& finding, const Fix& fix, const std::string& text);
  Result switch_tool(Finding& finding, const Fix& fix);
  Result install_packages(Finding& finding, const Fix& fix);
  Result patch_sources(Finding& finding, const Fix& fix);
  Result sync_checkout(Finding& finding);
  Result discard_outputs(Finding& finding, const Fix& fix);

  void take_back_what_failed(const Findings& findings);
  void keep(std::vector<Repair> repairs);
  /// Shows what would be done, and asks. After a no, the finding says how to say yes.
  bool is_allowed(Finding& finding, const Strings& shown);
  void note(const std::string& change);
  /// Of the attempt that failed. One that stopped before it was set up is probed here.
  const Setup& failed_setup();

  BuildRequest& m_request;
  Project& m_project;
  Console& m_console;
  BuildOutcome& m_outcome;
  std::function<int()> m_take_lock;
  Wishes m_wishes;
  std::optional<Setup> m_setup;
  std::set<std::string> m_tried;
  std::optional<Finding> m_answered;  ///< What the newest of the repairs was made for, until it has been tried.
};

}  // namespace torchmake
