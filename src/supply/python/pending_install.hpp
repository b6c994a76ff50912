#pragma once

#include "supply/python/installed.hpp"

namespace torchmake {

// pip changes an environment first, and only an import shows afterwards whether the result works. torchmake installs
// new packages into scratch environments on top of the user's, builds and tries the wheel with those, and changes the
// user's environment last, in one step that is undone if it fails.

/// What committing would do to one package.
struct PackageChange {
  std::string name;
  std::string old_version;  ///< Empty if it is not installed.
  std::string new_version;
  Strings breaks;  ///< The installed packages that do not accept the new version.

  bool replaces_version() const { return !old_version.empty() && old_version != new_version; }
  /// "downgrade helper from 2.0 to 1.0, and so break trainer 1.0, which needs helper>=2".
  std::string text() const;
};

/// The packages that one build wants in a Python environment, and that are not there yet.
class PendingInstall {
 public:
  /// `folder` keeps the scratch environments, so that a build that resumes does not fetch them again.
  PendingInstall(PythonEnv target, fs::path folder) : m_target(std::move(target)), m_folder(std::move(folder)) {}

  /// Installs the packages into a scratch environment. Throws Stop if the installer fails, or would replace torch.
  void add_packages(const Installation& packages, Supervisor& supervisor);
  /// Unpacks the wheel. Its `provenance`, if it has one, is installed with it.
  void add_wheel(const fs::path& wheel, const std::optional<Provenance>& provenance = std::nullopt);

  const PythonEnv& target() const { return m_target; }
  /// The requirements that add_packages() was given, and the commands by which a user would install them.
  Strings requirements() const;
  Strings commands() const;

  /// A Python that sees the added packages on top of the user's.
  std::string python() const;
  /// `environment`, changed so that the user's own Python and PATH find the added packages.
  Variables with_packages(Variables environment) const;
  /// The folder into which the wheel was unpacked.
  fs::path wheel_folder() const { return m_work.value().path() / "site"; }
  /// Put before a script, this runs it in the environment as it will be after commit(). It can be used once. If the
  /// wheel is `for_elsewhere`, no other copy on this machine hides it.
  Strings preview_command(bool for_elsewhere) const;

  std::vector<PackageChange> changes() const;
  /// Installs everything or nothing, and runs to its end even after Ctrl-C or a kill. Throws Stop if it fails.
  void commit(Supervisor& supervisor);
  void remove_scratch_environments() const { fs::remove_all(m_folder); }

 private:
  struct Layer {
    Installation packages;
    fs::path prefix;
    fs::path site;
  };

  /// The wheel's folder and the scratch environments' sites, newest first.
  Strings layers() const;
  void run_installer(const Stage& stage, Supervisor& supervisor) const;
  void require_room() const;

  PythonEnv m_target;
  fs::path m_folder;
  std::vector<Layer> m_layers;
  fs::path m_wheel;
  std::optional<TemporaryFolder> m_work;
};

}  // namespace torchmake
