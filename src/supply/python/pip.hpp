// Runs pip in the user's Python, so that their index, proxy and certificate settings apply. No project's code runs.
#pragma once

#include <optional>
#include <string>

#include "sys/process.hpp"

namespace torchmake {

struct Unmet {
  Strings unmet;         ///< Not installed, or at another version.
  Strings inapplicable;  ///< Their environment markers exclude this Python.
  Strings kept_pins;     ///< "NAME==VERSION" for torch and the installed packages that must stay with it.
};

/// The settings in a requirements file that apply to every download and installation.
struct PipSettings {
  Strings options;      ///< --index-url and similar options.
  Strings constraints;  ///< Such as "NAME<2". Applies only if the package is installed as a dependency.
};

/// Each call throws SystemError, with pip's reason, if it fails.
class Pip {
 public:
  explicit Pip(std::string python, PipSettings settings = {});

  const PipSettings& settings() const { return m_settings; }

  /// Leaves the sdist in an empty folder, and returns its path.
  fs::path download_sdist(const std::string& name, const std::string& specifier, const fs::path& folder) const;

  /// The same for a wheel. `arguments` are the requirement, and where to look.
  fs::path download_wheel(const Strings& arguments, const fs::path& folder) const;

  /// Leaves in `folder` everything that installing the requirements would download.
  void prefetch(const Strings& requirements, const fs::path& constraints, const fs::path& folder) const;

  /// The names among the requirements for which the index has no wheel.
  Strings without_wheels(Strings requirements) const;

  Unmet unmet(const Strings& requirements) const;

  /// The newest of the versions that the specifier allows.
  std::optional<std::string> newest(const std::string& specifier, const Strings& versions) const;

  /// The run-time requirements of a wheel, or those of a source folder that can be read without running its code.
  Strings declared_dependencies(const fs::path& path) const;

 private:
  Output attempt(Strings arguments) const;
  std::string run(const Strings& arguments) const;

  std::string m_python;
  PipSettings m_settings;
  TemporaryFolder m_scratch;
};

}  // namespace torchmake
