// Once PyTorch's build folder is configured, the stock command ignores changed variables, so advice that only sets one
// changes nothing. How to configure again depends on the era. `setup.py clean` is never advised: it deletes every
// path that .gitignore names, the user's own among them.
#include "core/report/commands.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "core/report/shell.hpp"

namespace torchmake {
namespace {

/// The command that builds again, and how its build folder is reset.
struct BuildCommand {
  std::string text;
  bool is_torchmake = false;
  bool has_cmake_flag = false;
};

BuildCommand build_command(const Facts& facts) {
  if (const auto given = facts.get("build.command")) return {*given, contains(*given, "torchmake build")};
  const auto version = facts.version("torch.version");
  if (facts.is("project.kind", "pytorch") && version && *version < Version{{2, 8}}) {
    return {.text = "python setup.py install", .has_cmake_flag = *version >= Version{{1, 2}}};
  }
  const std::string pip = facts.is("python.environment", "uv") ? "uv pip" : "python -m pip";
  return {pip + " install --no-build-isolation -v ."};
}

/// Other variables are read on every run, or only by the program that was built.
bool is_configured_once(std::string_view name) {
  static const RE2 k_names(
      R"((?:USE|NO|BUILD|CMAKE|CUDNN|NCCL_INCLUDE|NCCL_LIB)_\w+|\w*(?:FLAGS|_ROOT\w*|_HOME|_ARCH\w*))"
      R"(|CC|CXX|CUDAHOSTCXX|CUDACXX|BLAS|ROCM_PATH)");
  return RE2::FullMatch({name.data(), name.size()}, k_names);
}

bool changes_configuration(const Fix& fix, const Variables& variables) {
  return std::ranges::any_of(fix.unset, is_configured_once) ||
         std::ranges::any_of(variables, [](const auto& variable) { return is_configured_once(variable.first); });
}

/// What the fix leaves to do once its packages are installed and its own commands have run.
Action last_action(const Fix& fix, const Variables& variables, const Facts& facts) {
  // A variable may also be meant for a compile at run time, or for `pip install NAME`, which has no folder to build in.
  const bool knows_build = facts.has("build.command") || facts.is("project.kind", "pytorch");
  const bool builds = fix.action != Action::none || (knows_build && fix.run.empty());
  const bool may_escalate = fix.action == Action::none || fix.action == Action::rebuild;
  if (builds && may_escalate && changes_configuration(fix, variables)) return Action::reconfigure;
  if (builds && may_escalate && variables.contains("MAX_JOBS")) return Action::rebuild;
  return fix.action;
}

Strings build_again(Action action, const Variables& variables, const Facts& facts) {
  const Shell shell(facts);
  BuildCommand build = build_command(facts);
  Strings lines;
  if (action == Action::sync_submodules) {
    lines = {"git submodule sync --recursive", "git submodule update --init --recursive"};
  } else if (action == Action::capture_log) {
    build.text = shell.logged(build.text);
  } else if (build.is_torchmake) {
    if (action == Action::clean) lines = {"torchmake clean"};
  } else if (action == Action::reconfigure && build.has_cmake_flag) {
    build.text += " --cmake";
  } else if (action == Action::reconfigure && !facts.is("project.kind", "extension")) {
    lines = {shell.remove_file("build/CMakeCache.txt")};
  } else if (action == Action::reconfigure || action == Action::clean) {
    lines = {shell.remove_folder("build")};
  }
  append(lines, shell.with(variables, build.text));
  return lines;
}

}  // namespace

Strings fix_commands(const Fix& fix, const Facts& facts) {
  const Shell shell(facts);
  auto [lines, variables] = prepare_tool(fix, facts);
  if (!fix.install.empty()) lines = install_commands(fix.install, facts);
  for (const auto& [name, value] : fix.set) variables[name] = value;
  const Action action = last_action(fix, variables, facts);

  for (const auto& name : fix.unset) lines.push_back(shell.unset(name));
  if (action == Action::none || !fix.run.empty()) {
    for (const auto& [name, value] : variables) lines.push_back(shell.set(name, value));
    variables.clear();
  }
  for (const auto& command : fix.run) lines.push_back(shell.from_sh(command));
  if (action != Action::none) append(lines, build_again(action, variables, facts));
  return shell.spelled(lines);
}

}  // namespace torchmake
