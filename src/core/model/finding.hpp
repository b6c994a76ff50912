#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/text.hpp"

namespace torchmake {

/// Environment variables, by name.
using Variables = std::map<std::string, std::string, std::less<>>;

enum class Severity { error, warning, note };
enum class Confidence { certain, likely, guess };
enum class Action { none, reconfigure, clean, sync_submodules, rebuild, capture_log };

// The names in data files and JSON, in the enumerators' order.
inline constexpr std::array<std::string_view, 3> k_severities = {"error", "warning", "note"};
inline constexpr std::array<std::string_view, 3> k_confidences = {"certain", "likely", "guess"};
inline constexpr std::array<std::string_view, 6> k_actions = {"none",    "reconfigure", "clean", "sync-submodules",
                                                              "rebuild", "capture-log"};
inline constexpr std::array<std::string_view, 16> k_families = {
    "gpu-arch",  "host-compiler", "cuda-toolkit",   "driver",     "cuda-library", "linker",
    "abi",       "checkout",      "stale-build",    "python-env", "build-tool",   "system-library",
    "resources", "source",        "incomplete-log", "unknown"};

inline std::string_view name_of(Severity value) { return k_severities.at(static_cast<std::size_t>(value)); }
inline std::string_view name_of(Confidence value) { return k_confidences.at(static_cast<std::size_t>(value)); }

/// A tool to choose by version. An empty bound is no bound.
struct ToolChoice {
  std::string tool;
  std::string min;
  std::string max;
};

/// An edit to a line of source: an RE2 pattern, and its replacement.
struct Replacement {
  std::string match;
  std::string with;
};

/// What to do about a finding, as a value: report/ renders it, and build/ applies it. See "Fix" in docs/problems.md.
struct Fix {
  std::string text;
  Variables set;
  Strings unset;
  std::map<std::string, std::string> install;  ///< Packages, by package manager.
  std::optional<ToolChoice> use;
  Action action = Action::none;
  Strings run;    ///< Commands, already quoted.
  Strings amend;  ///< Flags for the launcher to give each compile.
  std::vector<Replacement> patch;
  std::string discard;  ///< The name of a stale object, or a symbol that only stale ones hold.
  bool manual = false;  ///< It rests on something that only the user can judge.
};

struct Evidence {
  std::string file;
  std::size_t line = 0;  ///< From 1; 0 where there is no line.
  std::string text;
};

struct Finding {
  std::string id;
  std::string family;  ///< One of k_families.
  Severity severity = Severity::error;
  Confidence confidence = Confidence::certain;
  std::string summary;
  std::string detail;
  std::string step;  ///< The build step that failed, where known.
  std::size_t count = 1;
  std::vector<Evidence> evidence;
  std::vector<Fix> fixes;
};

using Findings = std::vector<Finding>;

inline bool has_error(const Findings& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) { return finding.severity == Severity::error; });
}

}  // namespace torchmake
